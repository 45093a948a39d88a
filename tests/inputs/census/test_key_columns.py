import pytest

from popengine.inputs.questions import Question

PEOPLE = [1200, 340, 56, 7800]


def placed(joined):
    """The units' people, in the order of the boundaries."""
    return list(joined.units["population"][joined.units.bounds["minx"].argsort()])


@pytest.mark.parametrize(
    ("heading", "cells", "drawn"),
    [
        ("geo", ["060US08001", "060US08003", "060US08005", "060US09001"], ["08001", "08003", "08005", "09001"]),
        ("kode", ["110201", "110202", "110203", "120101"], ["XX110201", "XX110202", "XX110203", "XX120101"]),
        ("kode", ["11.02.01", "11.02.02", "11.02.03", "12.01.01"], ["110201", "110202", "110203", "120101"]),
        ("ibge", ["1100015", "1100023", "1100031", "1200013"], ["110001", "110002", "110003", "120001"]),
        ("area", ["0114 Oak", "0115 Elm", "0117 Ash", "0120 Yew"], ["0114", "0115", "0117", "0120"]),
        ("area", ["Oak (1101)", "Elm (1102)", "Ash (1103)", "Yew (1201)"], ["1101", "1102", "1103", "1201"]),
        ("area", ["0114 Oak", "0115 Elm", "0117 Ash", "0120 Yew"], ["Oak", "Elm", "Ash", "Yew"]),
        ("st,co", ["1,1", "1,3", "2,1", "2,3"], ["01001", "01003", "02001", "02003"]),
        ("", ["Oak", "Elm", "Ash", "Yew"], ["Kota Oak", "Kota Elm", "Kota Ash", "Kota Yew"]),
        ("", ["Kab. Oak", "Kab. Elm", "Kab. Ash", "Kota Oak"],
         ["Kabupaten Oak", "Kabupaten Elm", "Kabupaten Ash", "Kota Oak"]),
        ("", ["Oak", "Elm", "Ash", "Yew"], ["Vale > Oak", "Vale > Elm", "Vale > Ash", "Moor > Yew"]),
        ("", ['"Oak, Stadt"', '"Elm, Kreis"', "Ash (Vale)", '"Yew, The"'], ["Oak", "Elm", "Ash", "The Yew"]),
        ("", ["森台１丁目", "森台２丁目", "森台１０丁目", "森台１２丁目"],
         ["森台一丁目", "森台二丁目", "森台十丁目", "森台十二丁目"]),
        ("", ["青山 Qingshan", "白水Baishui", "黄土Huangtu", "红河Honghe"], ["青山市", "白水市", "黄土市", "红河市"]),
        ("", ["Dong Hoa", "Soro", "Lodz", "Yew"], ["Đông Hòa", "Sorø", "Łódź", "Yew"]),
        ("", ["Дубки", "Липки", "Ельник", "Сосны"], ["Dubki", "Lipki", "Elnik", "Sosny"]),
        ("市,区", ["甲市,东区", "甲市,西区", "乙市,东区", "乙市,南区"],
         ["甲市东区", "甲市西区", "乙市东区", "乙市南区"]),
    ],
)  # fmt: skip
def test_keys_are_found_by_their_values(heading, cells, drawn, boundaries, join):
    rows = [f"{cell},{people}" for cell, people in zip(cells, PEOPLE, strict=True)]
    shapes = boundaries(flag=[4, 2, 1, 4], serial=[1, 2, 3, 4], kind=["town"] * 4, xyz=drawn)
    assert placed(join("|".join([f"{heading},pop", *reversed(rows)]), shapes)) == PEOPLE


def test_joined_columns_can_be_named(boundaries, join):
    joined = join("st,co,pop|1,1,5|1,3,60|2,1,7|2,3,80", shapes := boundaries(key=["1001", "1003", "2001", "2003"]))
    assert joined.level.id == "st + co"
    assert placed(join(joined.level.table, shapes, id="st + co")) == [5, 60, 7, 80]


def test_parents_are_not_taken_for_names_that_do_not_match(boundaries, join):
    shapes = boundaries(name=["Aa", "Bb", "Cc", "Dd"], land=["Vale"] * 4)
    joined = join("name,pop|Oak,1|Elm,20|Ash,300|Yew,4000|Vale,4321", shapes)
    assert (len(joined.units), joined.unplaced_people) == (0, 4321)


def test_a_namesake_in_a_far_parent_is_no_match(boundaries, join):
    rows = "town,name,pop|A,Oak,1|A,Elm,20|A,Ash,300|A,Fir,7|A,Box,9|A,Yews,4000|B,Yew,5|B,Oak,6|B,Lime,70|B,Pine,80"
    joined = join(rows, boundaries(name=["Oak", "Elm", "Ash", "Fir", "Box", "Yew"]))
    assert placed(joined) == [1, 20, 300, 7, 9]


def test_a_part_with_its_own_feature_id_joins_its_unit(boundaries, join):
    shapes = boundaries(name=["Oak", "Elm", "Oak"], feature_id=["F1x", "F2x", "F3x"])
    assert sorted(join("name,pop|Oak,10|Elm,25", shapes).units.area) == [1e6, 2e6]


def test_a_column_is_named_by_any_unique_part_of_its_label(boundaries, join):
    text, shapes = "name,Residents in June,Residents in May|Oak,10,11|Elm,25,26", boundaries(name=["Oak", "Elm"])
    assert placed(join(text, shapes, population="may")) == [11, 26]
    with pytest.raises(Question, match="Several columns"):
        join(text, shapes, population="residents")


def test_a_parent_in_the_same_cell_tells_namesakes_apart(boundaries, join):
    rows = zip(
        ["Oak", "Elm", "Ash", "Oak", "Elm", "Yew"], ["Vale"] * 3 + ["Moor"] * 3, [1, 20, 300, 4, 50, 600], strict=True
    )
    text = "|".join(["area,pop", *(f'".{name} County, {state}",{people}' for name, state, people in rows)])
    joined = join(text, boundaries(name=["Oak County", "Elm County", "Yew County"], state=["Moor"] * 3))
    assert (placed(joined), joined.suggested_area) == ([4, 50, 600], "Moor")


def test_names_stand_in_for_codes_that_a_spreadsheet_cut_off(boundaries, join):
    shapes = boundaries(code=["530402001001", "530402001002"], name=["Oak", "Elm"])
    joined = join("code,name,pop|5.30402E+11,Elm,25|5.30402E+11,Oak,10", shapes)
    assert placed(joined) == [10, 25]
    assert "cut off the last digits" in joined.notes[0]


def test_a_key_may_be_labelled_like_a_row_number(boundaries, join):
    assert placed(join("fid_,pop|S002,25|S001,10", boundaries(fid_=["S001", "S002"]))) == [10, 25]


def test_a_row_with_no_parent_does_not_win_over_its_namesake(boundaries, join):
    joined = join("town,name,pop|,Oak,7|A,Oak,1|A,Elm,20", boundaries(name=["Oak", "Elm"]))
    assert 7 not in placed(joined)
