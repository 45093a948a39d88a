import zipfile
from pathlib import Path

import openpyxl
import pytest

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.census.template import write_template
from popengine.inputs.census.units import read_census
from popengine.inputs.files.tables import read_table
from popengine.inputs.questions import Question

NAMES = ["青山村", "白水村", "黄土村"]
RIGHT = {"青山村": 1200, "白水村": 340, "黄土村": 56}


@pytest.fixture
def villages(boundaries):
    return boundaries(name=NAMES)


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("名称,人口|青山村,1200|白水村,340|黄土村,56", "gbk"),
        ("名称\t人口|青山村\t1 200|白水村\t340|黄土村\t56", "utf-16"),
        ("sep=;|NAME;POPULATION|青山村;1.200,0|白水村;340,0|黄土村;56,0", "utf-8-sig"),
        ('Villages|Source:,office||name,pop,note||青山村,"1,200",|,,|白水村,340,|黄土村,５６,|Provisional', "utf-8"),
        ("单位：万人|名称,常住人口|青山村,0.12|白水村,0.034|黄土村,0.0056", "utf-8"),
        ("名称,人口|青山村,۱۲۰۰|白水村,۳۴۰|黄土村,۵۶", "utf-8"),
        ("Place,Values|名称,人口|青山村,1200|白水村,340|黄土村,56", "utf-8"),
        ("名称,人口|青山村,1200|名称,人口|白水村,340|黄土村,56", "utf-8"),
        ("各村人口,Unnamed: 1,Unnamed: 2,Unnamed: 3|地区 ,人口数 ,比重,|,,2020 年,2010 年"
         "|全 乡[5] ,1596,100,100|青 山 村 ,1200,75,70|白 水 村 ,340,21,25|黄 土 村 ,56,4,5", "utf-8"),
        ("村,2010年人口普查,2020年人口普查|,1400,1600|青　山村,1000,1200|白　水村,300,340|黄　土村,90,56", "utf-8"),
        ("各村人口|村,2010,2020|青山村,1000,1200|白水村,300,340|黄土村,90,56", "utf-8"),
        ("村,户籍人口,常住人口,常住人口比重|青山村,9,1200,75|白水村,9,340,21|黄土村,9,56,4", "utf-8"),
    ],
)  # fmt: skip
def test_ordinary_ways_of_saving_give_the_same_people(text, encoding, table, villages, join, people):
    joined = join(table(text, encoding), villages)
    assert people(joined) == RIGHT
    assert not joined.unplaced_people


def test_a_merged_header_whose_first_total_is_households(tmp_path, villages, join, people):
    rows = [
        ["1-1 各村户数、人口数"],
        [None, "单位：户、人"],
        ["地  区", "户  数", None, "人  口  数"],
        [None, "合计", "家庭户", "合  计", None, None, "家庭户"],
        [None, None, None, "合计", "男", "女", "小计"],
        ["township", 530, 500, 1596, 798, 798, 1500],
        *([name, count // 3, count // 4, count, count // 2, count // 2, count - 9] for name, count in RIGHT.items()),
    ]
    joined = join(workbook(tmp_path / "census.xlsx", notes=[["a"], ["b"]], counts=rows), villages)
    assert people(joined) == RIGHT
    assert list(joined.having("subtotal").index) == [6]


def test_several_sheets_are_asked_about_if_several_have_the_units(tmp_path, villages, join, people):
    sheets = {"notes": [["a", 1], ["b", 2]], "counts": [["name", "pop"], *RIGHT.items()]}
    assert people(join(workbook(tmp_path / "one.xlsx", **sheets), villages)) == RIGHT
    path = workbook(tmp_path / "two.xlsx", **sheets, men=[["name", "pop"], *((name, 20) for name in NAMES)])
    with pytest.raises(Question, match=r"`sheet`.*counts .total 1,596.*men .total 60.*notes"):
        join(path, villages)
    assert people(join(path, villages, sheet="counts")) == RIGHT
    sexes = {sex: [["name", "pop"], *((name, count // 2) for name, count in RIGHT.items())] for sex in ("men", "women")}
    assert people(join(workbook(tmp_path / "three.xlsx", **sexes, **sheets), villages)) == RIGHT


def test_xls(villages, join, people):
    """The file has a title, a merged header and a total above the three villages."""
    joined = join(Path(__file__).with_name("villages.xls"), villages)
    assert people(joined) == RIGHT
    assert list(joined.having("subtotal")["population"]) == [1596]


def test_ods(tmp_path, villages, join, people):
    cell = "<table:table-cell office:value-type='string'><text:p>{}</text:p></table:table-cell>"
    rows = "".join(
        f"<table:table-row>{(cell * 2).format(*row)}</table:table-row>" for row in [("name", "pop"), *RIGHT.items()]
    )
    with zipfile.ZipFile(path := tmp_path / "census.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml", f"<office:spreadsheet><table:table table:name='a'>{rows}</table:table></office:spreadsheet>"
        )
    assert people(join(path, villages)) == RIGHT


def test_a_row_for_each_year_and_sex(villages, join, people):
    rows = [
        f"{year},{name},{sex},{count * share / 1000:.1f}"
        for year in (2019, 2020)
        for name, count in {"青山村 (1)": 240_640, "白水村": 100_040, "黄土村": 50_040, "區內": 390_720}.items()
        for sex, share in (("男性", 0.4), ("女性", 0.6), ("男女合計", 1))
    ]
    text = "|".join(["按分區劃分的人口", "年,分區,性別,總計（千人）", *rows, "註釋："])
    with pytest.raises(Question, match=r'rows."年".*2020 \(total 390,600.*2019'):
        join(text, villages, year=None)
    joined = join(text, villages, year=2019)
    assert joined.level.rows == {"年": "2019", "性別": "男女合計"}
    assert people(joined) == {"青山村(1)": 240_600, "白水村": 100_000, "黄土村": 50_000}
    assert not joined.unplaced_people


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("指标：地区生产总值(亿元)|地区,2020年,2019年|青山村,12.5,11|白水村,3.5,3|注：按当年价格", "`population`"),
        ("name,pop 2000,pop 2010|青山村,12,11|白水村,3,3", "`population`"),
        ("name;pop|青山村;1.200|白水村;340", r"Row 2 .* 1\.200.*`decimal`"),
        ("name,pop|青山村,12.5|白水村,3.4", "`unit`"),
        ("name,pop|青山村,1,200|白水村,340|黄土村,56", "Row 2 .* does not fit"),
        ("name,pop|青山村,1200|白水村,about 340|黄土村,56", "Row 3 .* about 340"),
        ("name,pop|青山村,unknown|白水村,340|黄土村,56", "青山村 .* has words"),
        ("name,人口比重|青山村,75|白水村,21", "`population`"),
        ("name,pop|青山村,1200|白水村,-340", "Row 3 .* -340"),
        ("code,pop|5.30402E+11,12|5.30402E+11,3", r"Row 2 .*5\.30402E\+11.*cut off"),
        ("name,pop", "no rows"),
        ("", "no rows"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(text, message, table, villages, region):
    with pytest.raises(PopEngineError, match=message):
        read_census(region({"table": table(text, "gbk"), "boundaries": villages}))


def test_the_basis_follows_the_column(villages, join):
    text = "村,户籍人口,常住人口|青山村,9,1200"
    assert join(text, villages).level.basis == "resident"
    assert join(text, villages, population="户籍人口").level.basis == "registered"


def test_a_filled_template_joins(tmp_path, boundaries, join, people):
    shapes = boundaries(code=["007", "008"], name=["=1+1", "Oak"])
    write_template(path := tmp_path / "template.xlsx", join("code,pop|007,1|008,1", shapes).places)
    book = openpyxl.load_workbook(path)
    assert book.active["B2"].data_type == "s"
    book.active["D2"], book.active["D3"] = 5, 6
    book.save(path)
    assert people(join(path, shapes)) == {"=1+1": 5, "Oak": 6}


def test_too_many_rows_and_broken_workbooks_are_refused(table, monkeypatch):
    with pytest.raises(PopEngineError, match="save it as xlsx"):
        read_table(table("<html>", suffix=".xls"))
    monkeypatch.setattr(limits, "TABLE_CELLS", limits.Limit(7, "cells"))
    for text in ("name,pop|a,1|b,2|c,3|", 'name,pop|"a",1|b,2|c,3|'):
        with pytest.raises(PopEngineError, match="more than 7 cells"):
            read_table(table(text))
    monkeypatch.setattr(limits, "TABLE_ROWS", limits.Limit(2, "rows"))
    with pytest.raises(PopEngineError, match="more than 2 rows"):
        read_table(table("name,pop|a,1|b,2|c,3|"))
