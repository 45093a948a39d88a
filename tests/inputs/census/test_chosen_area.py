import pytest
from shapely import box

from popengine.errors import PopEngineError
from popengine.inputs.census.units import census_outline, join_census, read_census
from popengine.inputs.questions import Question

NATION = (
    "code,name,pop|,Total,10400|530100,Vale,400|530101,Oak,110|530102,Elm,290"
    "|530200,Moor,10000|530201,Ash,1300|530202,Yew,8000|530203,Fir,X|530271,Zone,700"
)
CODES = ["530101", "530102", "530201", "530202", "530203"]


def ledger(joined):
    return {entry.status: (entry.rows, entry.people) for entry in joined.ledger if entry.status != "subtotal"}


@pytest.mark.parametrize("only", ["Vale", "530100"])
def test_one_parent_filters_rows_boundaries_and_outline(only, boundaries, table, region):
    whole = region(level := {"table": table(NATION), "boundaries": boundaries(code=CODES)})
    (joined,) = join_census(cut := region(level | {"only": only})).joins
    assert ledger(joined) == {"matched": (2, 400), "outside": (6, 10_000)}
    assert list(joined.places["id"]) == CODES[:2]
    assert joined.areas.set_index("key")["people"].to_dict() == {"Moor": 10_000, "Vale": 400}
    assert census_outline(cut).area == pytest.approx(0.4 * census_outline(whole).area, rel=0.01)


def test_boundaries_of_one_parent_suggest_it(boundaries, table, region):
    level = {"table": table(NATION), "boundaries": boundaries(code=CODES[:2])}
    with pytest.raises(PopEngineError, match='`only = "Vale"`'):
        read_census(region(level))
    assert read_census(region(level | {"only": "boundaries"})).units["population"].sum() == 400
    with pytest.raises(Question, match=r"no area called Dale.*Vale"):
        read_census(region(level | {"only": "Dale"}))


@pytest.mark.parametrize("only", ["Moor", "boundaries"])
def test_a_row_inside_the_area_still_needs_a_boundary(only, boundaries, join):
    joined = join(NATION, boundaries(code=CODES[2:]), only=only)
    assert list(joined.having("unplaced")["name"]) == ["Zone"]


def test_an_area_that_only_the_boundaries_name(boundaries, join):
    shapes = boundaries(name=["Oak", "Elm", "Ash", "Yew"], district=["Vale", "Vale", "Moor", "Moor"])
    joined = join("name,pop|Oak,1|Elm,20|Ash,300|Yew,4000", shapes, only="Moor")
    assert ledger(joined) == {"matched": (2, 4300), "outside": (2, 21)}


def test_the_area_holds_for_finer_levels(boundaries, region, people):
    counties = boundaries([box(0, 0, 2, 1), box(2, 0, 4, 1)], name=["Vale", "Moor"], pop=[21, 4300])
    villages = boundaries(name=["Oak", "Elm", "Ash", "Yew"], pop=[1, 20, 300, 4000])
    census = read_census(region({"boundaries": counties, "only": "Vale"}, {"boundaries": villages}))
    assert people(census) == {"Oak": 1, "Elm": 20}
