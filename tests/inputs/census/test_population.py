import pytest
from shapely import box

from popengine.errors import PopEngineError
from popengine.inputs.census.units import read_census
from popengine.inputs.questions import Question

PEOPLE = {"Oak": 12040, "Elm": 2350, "Ash": 87310, "Yew": 41200, "Fir": 660}
AREAS = {12040: 47, 2350: 310, 87310: 12, 41200: 95, 660: 28}


@pytest.fixture
def villages(boundaries):
    return boundaries(name=list(PEOPLE))


def made(heading, cells):
    return "|".join([heading, *(",".join(map(str, [name, *cells(count)])) for name, count in PEOPLE.items())])


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        (",a,b,c,d", lambda n: [n // 3, n // 2 + 5, n - n // 2 - 5, n]),
        (",合计,男,女,户籍人口,人口数", lambda n: [n, n // 2, n // 2, int(n * 1.06), int(n * 0.85)]),
        (",Jiwa,Luas,Persons per km2", lambda n: [n, AREAS[n], round(n / AREAS[n], 1)]),
        (",Alle,0,1,2,3", lambda n: [n, n // 10, n // 5, n // 2, n // 5]),
        (",Population 2010,Census 2020", lambda n: [n - 90, n]),
        (",Tag,Tag|,31.12.2019,31.12.2020", lambda n: [n - 90, n]),
        ("Kab,|,Jiwa|,2020", lambda n: [n]),
        ("People of a county of 1.2 million|name,population", lambda n: [n]),
        ("Table 4|Year,2020||name,homes,population,note|1,2,3,4", lambda n: [n // 3, f"{n} p", "x"]),
        (
            "Table 3: Towns near cities of a million people|Area (thousand km2) and people|name,population",
            lambda n: [n],
        ),
        ("超百万人口城市|name,population", lambda n: [n]),
        ("People|Unit: thousand persons|name,count", lambda n: [n / 1000]),
        ("Residents (thousands)|name,count", lambda n: [n / 1000]),
    ],
)
def test_the_population_is_found_by_its_arithmetic(heading, cells, villages, join, people):
    assert people(join(made(heading, cells) + '|Source: made up|"-","Nil"', villages)) == PEOPLE


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        (",Population municipale,Population à part,Population totale", lambda n: [n, n // 40, n + n // 40]),
        (",Total,Persons", lambda n: [n, int(n * 0.85)]),
        (",a,b", lambda n: [n, n // 3]),
    ],
)
def test_two_likely_columns_are_asked_about_with_their_totals(heading, cells, villages, join):
    with pytest.raises(Question) as asked:
        join(made(heading, cells), villages)
    preview = asked.value.previews[heading.split(",")[1]]
    assert (asked.value.key, preview.total, preview.first) == ("population", 143_560, ("12040", "2350", "87310"))


def test_another_year_is_reported(villages, join):
    assert "year is 2020, but" in join(made("name,Population 2010", lambda n: [n]), villages).notes[0]


def test_the_total_of_packed_dimensions_is_found(villages, join, people):
    rows = [
        f"{sex},{age},{name}\t{count * by_sex * by_age // 100} e"
        for sex, by_sex in (("F", 5), ("M", 5), ("T", 10))
        for age, by_age in (("Y0", 2), ("Y15", 8), ("ALL", 10))
        for name, count in PEOPLE.items()
    ]
    joined = join("|".join(["sex,age,geo\\time\t2020", *rows]), villages)
    assert (people(joined), joined.level.rows) == (PEOPLE, {"sex": "T", "age": "ALL"})
    assert sum(entry.rows for entry in joined.ledger) == len(rows)


def test_males_and_females_with_no_total_can_be_added(villages, join, people):
    text = "|".join(["name,sex,pop", *(f"{name},{sex},{count // 2}" for name, count in PEOPLE.items() for sex in "mf")])
    with pytest.raises(Question, match=r"\(sum\) \(total 143,560"):
        join(text, villages)
    assert people(join(text, villages, rows={"sex": "(sum)"})) == PEOPLE


def test_panels_side_by_side_are_one_table(villages, join, people):
    assert people(join("name,pop,name,pop|Oak,12040,Yew,41200|Elm,2350,Fir,660|Ash,87310,,", villages)) == PEOPLE


def test_each_further_count_has_its_own_unit(villages, join):
    text = made("名称,人口(万人),男,户数,老年比重(%),户规模", lambda n: [n / 1e4, n / 2e4, n // 10, 10, 2.6])
    counts = join(text, villages, counts=["男", "户数", "老年比重"], groups={"both": ["男", "老年比重"]}).counts
    assert list(counts.sum()) == pytest.approx([71_780, 14_356, 14_356, 86_136])


@pytest.mark.parametrize("heading", ["size", "sex ratio (%)"])
def test_a_rate_is_never_spread_as_people(heading, villages, join):
    with pytest.raises(PopEngineError, match="is a rate or an average"):
        join(made(f"name,pop,{heading}", lambda n: [n, 104.5]), villages, counts=[heading])


def test_a_mark_is_nobody_only_where_a_total_or_the_planner_says(boundaries, table, region, people):
    rows, shapes = "name,pop|Oak,10|Elm,-|Ash,25", boundaries(name=["Oak", "Elm", "Ash"])
    with pytest.raises(PopEngineError, match=r"no count for Elm.*`zero_marks`"):
        read_census(region({"table": table(rows), "boundaries": shapes}))
    for keys in ({"table": table(rows), "zero_marks": ["-"]}, {"table": table(f"{rows}|Total,35".replace("-", "X"))}):
        assert people(read_census(region({"boundaries": shapes, **keys}))) == {"Oak": 10, "Elm": 0, "Ash": 25}


def test_a_total_far_below_the_towns_inside_is_asked_about(boundaries, table, region):
    """The squares are 100 km wide, round Nanchang."""
    shapes = boundaries([box(-170, 120, -70, 220), box(-70, 120, 30, 220)], name=["West", "East"])
    level = {"table": table("name,pop|West,6200|East,2900"), "boundaries": shapes}
    with pytest.raises(Question, match=r"GeoNames.*`unit`.*1000 \(total 9,100,000"):
        read_census(region(level))
    assert read_census(region(level | {"unit": 1})).units["population"].sum() == 9100
    assert len(read_census(region(level | {"table": table("name,pop|West,6200000|East,2900000")})).units) == 2


def test_a_column_for_each_place(villages, join, people):
    lines = [["指标", "单位", "全市", *PEOPLE], ["户数", "(户)", 15, 1, 2, 3, 4, 5]]
    lines.append(["常住人口", "(万人)", 14.356, *(count / 1e4 for count in PEOPLE.values())])
    joined = join("|".join(",".join(map(str, line)) for line in lines), villages)
    assert (people(joined), joined.unplaced_people) == (PEOPLE, 0)


def test_a_year_written_once_for_each_block(villages, join, people):
    rows = [
        f"{'' if number else year},{name} (Vale)-{number},{count + year - 2020}"
        for year in (2019, 2020, 2021)
        for number, (name, count) in enumerate(PEOPLE.items())
    ]
    assert list(people(join("|".join([",,pop", *rows]), villages)).values()) == [
        PEOPLE[name] for name in sorted(PEOPLE)
    ]


@pytest.mark.parametrize(
    ("heading", "cells", "answer"),
    [
        ("name,Penduduk L,Penduduk P", lambda n: [n // 2 + 3, n // 2 - 3], "Penduduk L + Penduduk P"),
        (
            "name,pop 0-19,pop 20-39,pop 40-59,pop 60+",
            lambda n: [n // 5, n * 3 // 10, n * 4 // 10, n // 10],
            "pop 0-19 + … + pop 60+",
        ),
    ],
)
def test_columns_with_no_total_can_be_added(heading, cells, answer, villages, join, people):
    with pytest.raises(Question) as asked:
        join(made(heading, cells), villages)
    assert asked.value.previews[answer].total == 143_560
    assert people(join(made(heading, cells), villages, population=answer)) == PEOPLE
