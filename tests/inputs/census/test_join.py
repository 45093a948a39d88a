import random

import pandas as pd
import pytest
from shapely import box

from popengine.errors import PopEngineError
from popengine.inputs.census.joining.suggestions import suggest
from popengine.inputs.census.units import read_census
from popengine.inputs.questions import Question

TOWNS = (
    "地区,总人口,层级|河口市,2100,市|市辖区,2100,类|东区,600,区|青山镇,100,镇|新桥街道,200,镇|金沙街道,300,镇"
    "|西区,1500,区|青山镇,400,镇|白水镇,500,镇|长湖路街道,600,镇"
)


@pytest.fixture
def towns(boundaries):
    names = ["青山镇", "新桥街道", "金沙社区", "保税园", "青山镇", "白水镇", "五里镇"]
    return boundaries(镇名=names, 区县=["东区"] * 4 + ["西区"] * 3)


def test_subtotals_give_parents_and_guesses_are_only_suggested(towns, join):
    joined = join(TOWNS, towns)
    assert list(joined.having("subtotal")["name"]) == ["河口市", "市辖区", "东区", "西区"]
    assert joined.units.set_index("id")["population"].to_dict() == {
        "东区/青山镇": 100,
        "西区/青山镇": 400,
        "新桥街道": 200,
        "白水镇": 500,
    }
    suggested = joined.having("unplaced").set_index("key")["suggestion"].to_dict()
    assert suggested == {"金沙街道": "金沙社区", "长湖路街道": "五里镇"}


def test_a_census_is_refused_until_everyone_is_placed(towns, table, region, people):
    level = {"table": table(TOWNS), "boundaries": towns}
    with pytest.raises(PopEngineError, match=r"900 people .* 金沙街道 in row 7, perhaps 金沙社区"):
        read_census(region(level))
    census = read_census(region(level | {"matches": {"金沙街道": ["金沙社区", "保税园"]}, "leave_out": ["长湖路街道"]}))
    assert census.units["population"].sum() == 1500
    assert census.parents.set_index("name")["population"].to_dict() == {"东区": 600, "西区": 900}
    assert census.units.set_index("name").area["金沙街道"] == 2e6
    assert census.units.area.sum() == 6e6, "a boundary without a row is no data"
    assert "长湖路街道 (600 people) was left out on purpose." in census.decisions
    merged = read_census(region(level | {"matches": {"金沙街道": ["新桥街道"], "长湖路街道": ["五里镇"]}}))
    assert (people(merged)["金沙街道"], merged.units["population"].sum()) == (500, 2100)


def test_mixed_levels_by_code(boundaries, join, people):
    shapes = boundaries(code=["130102", "130104", "130221", "130300"], name=["东区", "西区", "临海区", "独立市"])
    text = (
        "区划代码,区县,人口数_合计,人口数_男|NA,全国,1500,1|130000,某省,1500,1|130100,甲市,600,1|130102,东区,100,1"
        "|130104,西区,200,1|130171,开发区,250,1|NA,高新园,50,1|130200,乙市,400,1|130212,临海县,400,1|130300,独立市,500,1"
    )
    joined = join(text, shapes)
    assert people(joined) == {"东区": 100, "西区": 200, "独立市": 500}
    assert joined.having("unplaced").set_index("name")["suggestion"].fillna("").to_dict() == {
        "开发区": "",
        "高新园": "",
        "临海县": "临海区",
    }
    coarse = join(text, boundaries(code=["130100", "130200", "130300"]))
    assert (people(coarse), coarse.unplaced_people) == ({"甲市": 600, "乙市": 400, "独立市": 500}, 0)


@pytest.mark.parametrize(
    ("codes", "shape_codes"),
    [
        (["530402001001", "530402001002"], [530402001001.0, 530402001002.0]),
        (["101", "102"], ["0101", "0102"]),
        (["530402001000", "530402002000"], ["530402001", "530402002"]),
        (["'0101", "a2"], ["0101", "A2"]),
        (["1_11", "11_1"], ["1_11", "11_1"]),
    ],
)
def test_codes_are_text(codes, shape_codes, boundaries, join):
    joined = join(f"code,pop|{codes[1]},20|{codes[0]},10", boundaries(code=shape_codes))
    assert dict(zip(joined.units.bounds["minx"], joined.units["population"], strict=True)) == {500_000: 10, 501_000: 20}


def test_names_are_normalised_where_unique(boundaries, join):
    shapes = boundaries(name=["红星村", "新华社区", "北京市", "Sao Joao", "东风镇", "东风村"])
    joined = join("name,pop|红星村委会,1|新华社区居委会,20|北京,300|SÃO JOÃO,4000|东风,50000", shapes)
    assert (joined.units["population"].sum(), joined.unplaced_people) == (4321, 50_000)
    assert "红星村委会 = 红星村" in joined.notes[0]


def test_row_numbers_are_not_taken_for_codes(boundaries, join):
    joined = join("id,name,pop|1,Oak,10|2,Elm,20", boundaries(id=[1, 2], name=["Elm", "Oak"]))
    assert joined.units.set_index("name").bounds["minx"].to_dict() == {"Elm": 500_000, "Oak": 501_000}


def test_one_name_in_two_towns(boundaries, join):
    text = "乡镇,村名,人口|甲镇,红星村,10|,东风村,25|乙镇,红星村,40"
    names = ["红星村", "红星村", "东风村"]
    joined = join(text, boundaries(name=names, town=["乙镇", "甲镇", "甲镇"]))
    assert list(joined.units.iloc[joined.units.bounds["minx"].argsort()]["population"]) == [40, 10, 25]
    assert join(text, boundaries(name=names)).unplaced_people == 50
    moved = join(
        "乡镇,村名,人口|甲镇,红星村,10|甲镇,东风村,25",
        boundaries(name=[*names[1:], "新村"], town=["乙镇", "甲镇", "乙镇"]),
    )
    assert moved.unplaced_people == 10


def test_parts_are_merged_and_duplicate_rows_asked_about(boundaries, join, people):
    shapes, text = boundaries(name=["Oak", "Elm", "Oak"]), "name,pop|Oak,10|Elm,25|Oak,7"
    with pytest.raises(Question, match=r"Rows 2, 4 .* Oak"):
        join(text, shapes)
    added = join(text, shapes, duplicates="add")
    assert people(added) == {"Oak": 17, "Elm": 25}
    assert added.units.area.sum() == 3e6
    assert people(join(text, shapes, duplicates="first"))["Oak"] == 10


def test_counts_in_the_boundary_file_are_not_doubled_by_parts(boundaries, region, people):
    census = read_census(region({"boundaries": boundaries(code=["1", "2", "1"], pop=[10, 0, 10])}))
    assert people(census) == {"1": 10, "2": 0}
    differing = {"boundaries": boundaries(code=["1", "2", "1"], pop=[10, 0, 7])}
    with pytest.raises(Question, match="`duplicates`"):
        read_census(region(differing))
    added = read_census(region(differing | {"duplicates": "add"}))
    assert (people(added), added.units.area.sum()) == ({"1": 17, "2": 0}, 3e6)


def test_a_gap_to_the_subtotal_is_shown_and_can_be_scaled_away(boundaries, join, people):
    shapes, text = boundaries(code=["530101", "530102"]), "code,name,pop|530100,County,120|530101,Oak,60|530102,Elm,40"
    assert "County is given as 120 people, but its units sum to 100 (-20)." in join(text, shapes).notes
    assert people(join(text, shapes, scale_to_totals=True)) == {"Oak": 72, "Elm": 48}


def test_a_row_that_equals_its_neighbours_by_chance_is_no_subtotal(boundaries, join):
    joined = join("name,pop|Ash,7|Fir,30|Oak,10|Elm,20|Yew,5", boundaries(name=["Ash", "Oak", "Elm", "Yew"]))
    assert joined.unplaced_people == 30


def test_the_planner_has_the_last_word_on_subtotals(boundaries, join):
    shapes = boundaries(name=["Oak", "Elm"])
    assert join("name,pop|Fir,30|Oak,10|Elm,20", shapes, subtotals={"Fir": False}).unplaced_people == 30
    assert join("name,pop|Fir,31|Oak,10|Elm,20", shapes, subtotals={"Fir": True}).unplaced_people == 0


@pytest.mark.parametrize("seed", range(12))
def test_nobody_is_lost_or_doubled_in_any_order(seed, boundaries, join):
    rng = random.Random(seed)
    units = {f"53{town:02}{village:02}": rng.randrange(1, 60) for town in range(1, 5) for village in range(1, 6)}
    totals = {f"{code[:4]}00": sum(n for other, n in units.items() if other[:4] == code[:4]) for code in units}
    rows = sorted((units | totals | {"530000": sum(units.values())}).items(), reverse=seed % 2)
    if seed % 3 == 0:
        rng.shuffle(rows)
    drawn = rng.sample(list(units), 16)
    text = "|".join(["code,pop,women", *(f"{code},{count},{count // 2}" for code, count in rows)])
    joined = join(text, boundaries(code=drawn), counts=["women"])
    assert list(joined.units["population"]) == [units[code] for code in sorted(drawn)]
    assert list(joined.counts["women"]) == [units[code] // 2 for code in sorted(drawn)]
    assert joined.units["population"].sum() + joined.unplaced_people == sum(units.values())


@pytest.mark.parametrize("rows", ["Oak,10|Elm,|Ash,25", "Oak,10|Elm,#N/A|Ash,25", "Oak,10|Ash,25|Elm,|Source: office"])
def test_a_unit_with_no_count_needs_a_decision(rows, boundaries, table, region, people):
    level = {"table": table(f"name,pop|{rows}"), "boundaries": boundaries(name=["Oak", "Elm", "Ash"])}
    with pytest.raises(PopEngineError, match=r"no count for Elm in row \d, so people may be missing"):
        read_census(region(level))
    census = read_census(region(level | {"leave_out": ["Elm"]}))
    assert people(census) == {"Oak": 10, "Ash": 25}
    assert "Elm has no count, and was left out on purpose." in census.decisions


def test_no_count_needs_no_decision_where_nobody_is_missing(boundaries, join):
    shapes, rows = boundaries(name=["Oak", "Elm", "Ash"]), "name,pop|Oak,10|Elm,NA|Ash,25"
    assert join(f"{rows}|Total,35", shapes).uncounted.empty
    for scaled in (False, True):
        assert list(join(f"{rows}|Total,37", shapes, scale_to_totals=scaled).uncounted["key"]) == ["Elm"]
    assert join(rows, shapes, matches={"Oak": ["Oak", "Elm"]}).uncounted.empty
    assert join("name,pop|Oak,10|Hill villages,|Ash,25", shapes).uncounted.empty


def test_a_feature_with_no_count_needs_a_decision_unless_its_parent_has_one(boundaries, region, people):
    villages = {"boundaries": boundaries(name=["Oak", "Elm"], pop=[10, None])}
    with pytest.raises(PopEngineError, match="no count for Elm"):
        read_census(region(villages))
    town = {"boundaries": boundaries([box(0, 0, 2, 1)], name=["Town"], pop=[30])}
    assert people(read_census(region(town, villages))) == {"Oak": 10, "Rest of Town": 20}


def test_a_blank_further_count_is_reported(boundaries, table, region):
    level = {"table": table("name,pop,old|Oak,10,|Elm,25,5"), "boundaries": boundaries(name=["Oak", "Elm"])}
    assert "taken as 0: Oak" in read_census(region(level | {"counts": ["old"]})).decisions[0]


def test_a_name_alone_never_drops_a_row(boundaries, join):
    joined = join("name,pop|Oak,1200|Elm,3400|Ash,2100|All Saints,1500", boundaries(name=["Oak", "Elm", "Ash"]))
    assert joined.unplaced_people == 1500


def test_a_village_named_like_a_town_keeps_its_boundary(boundaries, join, people):
    shapes = boundaries(name=["Ash", "Oak", "Fir", "Box"], town=["Vale", "Vale", "Oak", "Oak"])
    joined = join("name,pop|Vale,1430|Ash,730|Oak,700|Oak,710|Fir,300|Box,410", shapes)
    assert (people(joined), joined.unplaced_people) == ({"Ash": 730, "Oak": 700, "Fir": 300, "Box": 410}, 0)


def test_a_unit_whose_code_ends_like_a_parent_is_still_a_unit(boundaries, join):
    text = "code,pop|272320210,5289|27232021000,3191|27232021001,1390|27232021002,708"
    assert join(text, boundaries(code=["27232021001", "27232021002"])).unplaced_people == 3191


def test_subtotals_with_noise_in_them(boundaries, join):
    text = "name,pop|Vale,3552|Oak,1205|Elm,2345|Moor,9018|Ash,8110|Yew,911|Dale,2200|Fir,1111|Box,1087"
    assert not join(text, boundaries(name=["Oak", "Elm", "Ash", "Yew", "Fir", "Box"])).unplaced_people
    assert not join(text, boundaries(name=["Vale", "Moor", "Dale"])).unplaced_people


def test_equal_counts_never_merge_features(boundaries, region):
    level = {"boundaries": boundaries(ward=["North"] * 4, pop=[35, 29, 35, 12])}
    with pytest.raises(Question, match="`duplicates`"):
        read_census(region(level))
    assert len(read_census(region(level | {"duplicates": "separate"})).units) == 4
    assert len(read_census(region({"boundaries": boundaries(pop=[35, 29, 35, 12])})).units) == 4


def test_suggestions_are_made_for_thousands_of_rows():
    rng = random.Random(0)
    names = ["".join(rng.choices("abcdefghiklmnoprstu", k=9)) for _name in range(5000)]
    rows, places = (pd.DataFrame({"name": side, "id": "", "parent": ""}) for side in (names, [f"{n}e" for n in names]))
    assert suggest(rows, places) == {row: row for row in range(5000)}


def test_one_corrected_row_is_reported_as_a_gap(towns, join):
    joined = join(TOWNS.replace("新桥街道,200", "新桥街道,260"), towns)
    assert list(joined.having("subtotal")["name"]) == ["河口市", "市辖区", "东区", "西区"]
    assert "东区 is given as 600 people, but its units sum to 660 (+60)." in joined.notes


def test_a_subtotal_named_like_one_of_its_units_is_not_counted_twice(boundaries, join, people):
    rows = "name,pop|Oak,1165751|Elm,43938|Oak (without Elm),1121813|Ash,700211|Yew,350917|Fir,88123"
    joined = join(rows, boundaries(name=["Oak", "Elm", "Ash", "Yew", "Fir"]))
    assert (sum(people(joined).values()), joined.unplaced_people) == (2_305_002, 0)


def test_subtotals_apart_from_their_rows(boundaries, join):
    rows = "name,pop|Land,2305002|Vale,1165751|Oak,1121813|Elm,43938|Moor,1051128|Dale,88123"
    shapes = boundaries(name=["Oak", "Elm", "Ash", "Yew", "Fir"])
    joined = join(f"{rows}|Fir,88123|Ash,700211|Yew,350917", shapes)
    assert (len(joined.units), joined.unplaced_people, joined.notes) == (5, 0, ())


def test_a_repeated_total_above_a_corrected_row(boundaries, join):
    rows = [("City", 9_100_007), ("Districts", 9_100_007), ("North", 700_003), ("Aa", 300_002), ("Bb", 410_001)]
    for name, first, second in (
        ("East", 1_200_001, 800_000),
        ("South", 900_002, 2_100_000),
        ("West", 3_000_001, 400_000),
    ):
        rows += [(name, first + second), (f"{name} Hill", first), (f"{name} Vale", second)]
    villages = [name for name, _people in rows[3::3] + rows[4::3]]
    shapes = boundaries(name=villages, town=["North", "East", "South", "West"] * 2)
    joined = join("|".join(["name,pop", *(f"{name},{people}" for name, people in rows)]), shapes)
    assert (joined.units["population"].sum(), joined.unplaced_people) == (9_110_007, 0)
