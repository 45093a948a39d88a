from popengine.runs.run import Run
from popengine.workspace.duration import last_duration


def test_a_run_is_expected_to_take_as_long_as_the_last_one_like_it(small_run):
    region = small_run.record.region

    def took(seconds, **changes):
        return Run(small_run.folder, small_run.record.model_copy(update={"seconds": {"Training": seconds}, **changes}))

    earlier = [took(1, validated=False), took(2, region=region.with_settings(method="popse")), took(3), took(4)]

    assert last_duration(region.with_settings(seed=5), True, earlier) == 3
    assert last_duration(region, False, earlier) == 1
    assert last_duration(region.changed(cell_size_m=25), True, earlier) is None
