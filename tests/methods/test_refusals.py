import pytest

from popengine.errors import PopEngineError
from popengine.methods.refusals import refuse_unused_settings
from popengine.pipeline import run
from popengine.region import Settings


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"learners": ["xgboost"]}, "`learners`"),
        ({"road_radius_m": 300}, "`road_radius_m`"),
        ({"method": "forest", "search": {"kind": "grid"}}, "`search`"),
        ({"parameters": {"xgboost": {"trees": 5}}}, "`parameters.xgboost.trees`"),
        ({"parameters": {"cell_trees": {"min_leaf_rows": 5}}}, "cell_trees.min_leaf_rows"),
        ({"method": "popse", "parameters": {"catboost": {"trees": 5}}}, "catboost.trees"),
        ({"method": "yuxi", "parameters": {"adaboost": {"row_share": 0.5}}}, "adaboost.row_share"),
        ({"parameters": {"cell_trees": {"depth": 7}}}, "at most 6"),
        ({"search": {"kind": "grid", "depth": [2, 7]}}, "at most 6"),
        ({"method": "yuxi", "parameters": {"catboost": {"depth": 11}}}, "at most 10"),
    ],
)
def test_a_setting_that_would_not_work_is_refused_by_name(settings, named):
    with pytest.raises(PopEngineError, match=named):
        refuse_unused_settings(Settings(**settings))


def test_a_run_is_refused_before_it_writes_anything(plain_region, tmp_path):
    with pytest.raises(PopEngineError, match="area does not use `meta_model`"):
        run(plain_region.with_settings(meta_model="ridge"), tmp_path / "run")
    assert not list(tmp_path.iterdir())
