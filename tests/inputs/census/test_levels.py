import json
import sys

import pytest
from shapely import Point, Polygon, box

from popengine.cli import main
from popengine.errors import PopEngineError
from popengine.inputs.census.units import read_census
from popengine.inputs.questions import Question
from popengine.region import write_region


@pytest.fixture
def counties(boundaries):
    shapes = [box(0, 0, 3, 1), box(3, 0, 6, 1)]
    return {"boundaries": boundaries(shapes, code=["5301", "5302"], name=["West", "East"], pop=[100, 70], old=[20, 7])}


def test_people_that_a_finer_level_leaves_over_stay_in_their_parent(counties, boundaries, region, people):
    villages = {"boundaries": boundaries(code=["530101", "530102"], pop=[50, 30], crs=4326)}
    census = read_census(region(counties | {"counts": ["old"]}, villages))
    assert people(census) == {"East": 70, "530101": 50, "530102": 30, "Rest of West": 20}
    assert list(census.units["parent"]) == [-1, 0, 0, 0]
    assert list(census.units.area) == pytest.approx([3e6, 1e6, 1e6, 1e6])
    assert list(census.counts["old"]) == pytest.approx([7, 10, 6, 4])


def test_villages_that_do_not_sum_to_their_county(counties, boundaries, region):
    villages = {"boundaries": boundaries(name=["a", "b", "c"], county=["West"] * 3, pop=[40, 30, 10])}
    gap = "West is given as 100 people, but its units sum to 80 (-20)."
    assert gap in read_census(region(counties, villages)).decisions
    scaled = read_census(region(counties, villages | {"scale_to_totals": True}))
    assert list(scaled.units["population"]) == [70, 50, 37.5, 12.5]


def test_the_level_above_tells_namesakes_apart(counties, boundaries, table, region):
    shapes = boundaries([box(3, 0, 5, 1), box(0, 0, 3, 1), box(5, 0, 6, 1)], name=["Oak", "Oak", "Elm"])
    villages = {"boundaries": shapes, "table": table("county,name,pop,low|West,Oak,100,5|East,Oak,60,2|East,Elm,10,1")}
    census = read_census(region(counties, villages | {"counts": ["low"]}))
    assert list(census.counts["low_count"][census.units.bounds["minx"].argsort()]) == [5, 2, 1]


def test_points_get_the_nearest_land_of_their_township(boundaries, region):
    townships = {"boundaries": boundaries([box(0, 0, 4, 1), box(4, 0, 6, 1)], name=["West", "East"])}
    spots = [Point(0.5, 0.5), Point(1.5, 0.5), Point(4.1, 0.5)]
    points = {"boundaries": boundaries(spots, name=["a", "b", "c"], pop=[1, 2, 4])}
    census = read_census(region(townships, points))
    assert list(census.units.area) == pytest.approx([1e6, 3e6, 2e6])
    assert list(census.parents["population"]) == [4, 3]
    assert "approximate" in census.decisions[0]
    with pytest.raises(PopEngineError, match="coarser level"):
        read_census(region(points))


def test_invalid_and_overlapping_polygons_are_repaired(boundaries, region):
    bow_tie = Polygon([(5, 0), (6, 1), (6, 0), (5, 1)])
    path = boundaries([box(0, 0, 3, 1), box(2, 0, 4, 1), bow_tie], name=["a", "b", "c"], pop=[1, 2, 4])
    census = read_census(region({"boundaries": path}))
    assert list(census.units.area) == pytest.approx([2e6, 2e6, 5e5])
    assert census.units.is_valid.all()
    assert (census.units["population"].sum(), len(census.decisions)) == (7, 2)


def test_a_parent_among_its_children_is_not_counted_twice(boundaries, region):
    path = boundaries([box(0, 0, 2, 1), box(0, 0, 1, 1), box(1, 0, 2, 1)], name=["County", "a", "b"], pop=[3, 1, 2])
    with pytest.raises(PopEngineError, match="County is wholly covered"):
        read_census(region({"boundaries": path}))
    assert read_census(region({"boundaries": path, "leave_out": ["County"]})).units["population"].sum() == 3


def test_check_prints_json_even_when_rows_are_unplaced(boundaries, table, region, tmp_path, monkeypatch, capsys):
    level = {"boundaries": boundaries(name=["Oak", "Elm Park"]), "table": table("name,pop|Oak,10|Elm,25")}
    write_region(region(level), tmp_path / "region.toml")
    monkeypatch.setattr(sys, "argv", ["popengine", "check", str(tmp_path / "region.toml"), "--json"])
    with pytest.raises(SystemExit) as stopped:
        main()
    printed = capsys.readouterr()
    found = json.loads(printed.out)
    assert (stopped.value.code, found["units"], found["population"]) == (2, 1, 10)
    assert [(row["name"], row["suggestion"]) for row in found["rows_without_boundary"]] == [("Elm", "Elm Park")]
    assert [place["name"] for place in found["boundaries_without_row"]] == ["Elm Park"]
    assert found["ledger"] == [
        {"status": "unplaced", "rows": 1, "people": 25},
        {"status": "matched", "rows": 1, "people": 10},
    ]
    assert "25 people" in printed.err


def test_check_describes_a_whole_region(small_region, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["popengine", "check", str(small_region)])
    with pytest.raises(SystemExit) as stopped:
        main()
    printed = capsys.readouterr().out
    assert stopped.value.code == 0
    assert "night_lights" in printed
    assert "Ready to run" in printed


def test_a_unit_larger_than_its_parent_needs_a_decision(counties, boundaries, region, people):
    villages = {"boundaries": boundaries(name=["Oak"], pop=[130])}
    with pytest.raises(Question, match=r"West .* 130 people, but it has 100.*keep \(total 200"):
        read_census(region(counties, villages))
    results = {"keep": {"Oak": 130}, "scale": {"Oak": 100}, "parent": {"West": 100}}
    for answer, units in results.items():
        assert people(read_census(region(counties, villages | {"over_parent": answer}))) == {"East": 70, **units}


def test_levels_in_the_wrong_order_are_refused(counties, boundaries, region):
    villages = {"boundaries": boundaries(name=list("abcdef"), pop=[50, 30, 20, 40, 20, 10])}
    with pytest.raises(PopEngineError, match="coarser level first"):
        read_census(region(villages, counties))
