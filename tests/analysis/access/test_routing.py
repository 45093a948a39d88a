import numpy as np
import pytest

from popengine.analysis.access.routing import Router, Walks
from popengine.analysis.access.street_network import build_network


def router(*lines):
    points = [np.array(line, float) for line in lines]
    return Router(build_network(np.concatenate([p[:-1] for p in points]), np.concatenate([p[1:] for p in points])))


def walk(router, start, end):
    return Walks(router, np.array([end], float)).nearest_m(np.array([start], float), 5000)[0]


def test_a_walk_goes_to_the_street_round_the_corner_and_to_the_door():
    assert walk(router([(0, 0), (600, 0), (600, 400)]), (10, -20), (630, 333)) == pytest.approx(20 + 590 + 333 + 30)


def test_lines_that_cross_with_no_shared_point_are_joined():
    assert walk(router([(0, 0), (1000, 0)], [(333, -500), (333, 500)]), (0, 0), (333, 500)) == pytest.approx(833)


@pytest.mark.parametrize(("gap_m", "expected_m"), [(3, 900), (30, 3300)])
def test_a_small_gap_is_closed_but_a_true_dead_end_is_walked_round(gap_m, expected_m):
    streets = router([(0, 0), (1600, 0), (1600, 500), (400, 500), (400, gap_m)])
    assert walk(streets, (0, 0), (400, 500)) == pytest.approx(expected_m)


def test_a_broken_street_is_bridged_but_an_island_is_not():
    streets = router([(0, 0), (600, 0)], [(640, 0), (1240, 0)], [(0, 300), (1240, 300)])
    assert [walk(streets, (0, 0), end) for end in [(1240, 0), (600, 300)]] == pytest.approx([1240, np.inf])


def test_a_stray_piece_traps_nobody():
    assert walk(router([(0, 0), (1000, 0)], [(700, 90), (760, 90)]), (0, 0), (730, 80)) == pytest.approx(810)


@pytest.mark.parametrize("seed", range(3))
def test_each_groups_reach_is_what_a_search_from_it_alone_finds_in_any_order_of_lines(seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 4000, (150, 2))
    lines = np.stack([starts, starts + rng.normal(0, 500, starts.shape)], axis=1)
    sources, targets, group = rng.uniform(0, 4000, (12, 2)), rng.uniform(0, 4000, (2000, 2)), rng.integers(0, 8, 12)
    for streets, shuffled in [(router(*lines), router(*rng.permutation(lines))), (Router(None), Router(None))]:
        reach = dict(Walks(streets, targets).reach(sources, group, 700))
        assert reach.keys() == set(group) and any(map(len, reach.values()))
        for label, reached in reach.items():
            alone = Walks(shuffled, targets).nearest_m(sources[group == label], 700)
            assert sorted(reached) == np.flatnonzero(np.isfinite(alone)).tolist()
