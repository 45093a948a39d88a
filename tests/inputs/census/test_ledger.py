"""On generated tables, everyone is accounted for, or the planner is asked."""

import random
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from popengine.errors import PopEngineError
from popengine.inputs.census.units import finished_census, join_census

EXAMPLES = settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


@dataclass
class Made:
    lines: list[str]
    villages: dict[str, tuple[str, int]]
    """The name and people of each code."""
    towns: dict[str, tuple[str, int]]
    has_codes: bool


@st.composite
def tables(draw, most_people):
    """Villages in towns, laid out in one of the ways that offices have."""
    rng = random.Random(draw(st.integers(0, 10**6)))
    has_codes, has_sexes = draw(st.booleans()), draw(st.booleans())
    layout = draw(st.sampled_from(["towns first", "towns last", "towns apart", "no towns"] + ["shuffled"] * has_codes))
    total_label = draw(st.sampled_from([None, "Total", "Everywhere", ""]))

    def name():
        return "".join(rng.choice("bdgklmnprstv") + rng.choice("aeiou") for _syllable in range(4)).title()

    villages, towns, rows = {}, {}, []
    for town, size in enumerate(draw(st.lists(st.integers(2, 5), min_size=2, max_size=4)), 1):
        own = {f"53{town:02}{number:02}": (name(), rng.randint(1, most_people)) for number in range(1, size + 1)}
        head = {f"53{town:02}00": (name(), sum(people for _name, people in own.values()))}
        villages, towns = villages | own, towns | head
        rows += {"towns last": own | head, "no towns": own, "towns apart": own}.get(layout, head | own).items()
    if layout == "towns apart":
        rows = [*towns.items(), *rows]
    if total_label is not None:
        total = ("530000", (total_label, sum(people for _name, people in towns.values())))
        rows.insert(len(rows) if layout == "towns last" else 0, total)
    if layout == "shuffled":
        rng.shuffle(rows)
    lines = ["code," * has_codes + "place," + ("m,f,both" if has_sexes else "population")]
    for code, (label, people) in rows:
        sexes = f"{people // 2},{people - people // 2}," * has_sexes
        lines.append(f"{code}," * has_codes + f"{label},{sexes}{people}")
    return Made(lines, villages, towns if layout != "no towns" else villages, has_codes)


@pytest.fixture
def read(table, boundaries, region):
    def read(made, drawn):
        columns = {"name": [name for name, _people in drawn.values()]} | (
            {"code": list(drawn)} if made.has_codes else {}
        )
        level = {"table": table("|".join(made.lines)), "boundaries": boundaries(**columns), "unit": 1}
        joined = join_census(region(level | {"population": made.lines[0].rpartition(",")[2]}))
        assert sum(entry.rows for entry in joined.joins[0].ledger) == len(made.lines) - 1
        return joined

    return read


@EXAMPLES
@given(made=tables(most_people=10**5) | tables(most_people=9), by_town=st.booleans())
def test_boundaries_of_any_one_level_get_everyone(made, by_town, read):
    drawn = made.towns if by_town else made.villages
    census = finished_census(read(made, drawn))
    assert sorted(zip(census.units["name"], census.units["population"], strict=True)) == sorted(drawn.values())


@EXAMPLES
@given(made=tables(most_people=10**5), data=st.data())
def test_nobody_is_lost_to_a_missing_boundary_or_a_misspelt_name(made, data, read):
    drawn = dict(made.villages)
    for code in data.draw(st.lists(st.sampled_from(list(drawn)), min_size=1, max_size=2, unique=True)):
        name, people = drawn.pop(code)
        if data.draw(st.booleans()):
            drawn[f"9{code}"] = name + "h", people
    joined = read(made, drawn)
    people = {entry.status: entry.people for entry in joined.joins[0].ledger}
    missing = [name for code, (name, _people) in made.villages.items() if code not in drawn]
    assert people["matched"] == sum(people for code, (_name, people) in made.villages.items() if code in drawn)
    assert set(missing) <= set(joined.joins[0].having("unplaced")["name"])
    with pytest.raises(PopEngineError, match="have no boundary"):
        finished_census(joined)
