"""Working out which columns hold the codes, names, parents and people."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from popengine.inputs.census.keys import clean_code, code_key, filled, name_stem
from popengine.inputs.files.headers import YEAR
from popengine.inputs.files.numbers import parse_numbers
from popengine.inputs.files.tables import find_column, folded
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.region.census import ROLES

_CODE = "code|^cod|^cd|id$|fips|^pac$|dm$|代码|代碼|编码|編碼|编号|編號|区划码|コード|코드"
_SERIAL = "^(序号|序號|no\\.?|#\\d*|index|row|[of]id|objectid\\d*|ogcfid)$"
_NAME = "name|^nom|^nm|mc$|名|地区|地區|分区|分區"
_PARENT = (
    "parent|county|district|town|province|prefecture|region|state|city|municip|上级|所属|省|市|县|縣|区|區|镇|乡|街道"
)
_NOT_PLACE = "level|type|class|sex|gender|note|remark|descr|层级|级别|类型|分类|城乡|性别|性別|备注"
_PEOPLE = (
    "人口|人数|人數|인구|pop(?:ula[a-zçã]+|n)?|persons?|people|residents?|inhabitants|habitant[a-z]*|einwohner"
    "|poblaci[oó]n"
)
_NOT_PEOPLE = (
    "比|率|%|密度|面积|面積|户数|戶數|[庭体]户|男|女|岁|歲|城镇|乡村|农业|流动|出生|死亡|增|人均"
    "|dens|share|percent|pct|ratio|rate|area$|households|male|women|(?<![a-z])age|urban|rural|growth|change|capita"
)
_TOTAL = "合计|合計|总计|總計|总|總|total|tot|all"
_UNITS = {
    10_000: "[万萬]人|[(:][万萬](?![元户亩])|tenthousand|10,?000p",
    1_000_000: "百[万萬]人|million",
    1_000: "千人|thousand|['’(]000|[(x]1,?000",
    1: "\\(人\\)|\\(persons?\\)",
}
_BASES = {"resident": "常住|resident|dejure", "registered": "户籍|戶籍|regist|hukou"}


def place_columns(
    level: CensusLevel, table: pd.DataFrame, fields: pd.DataFrame, other_places: set[str]
) -> dict[str, str]:
    """The id, name and parent columns of the table and of the boundaries' `fields`, under their region-file keys.

    Columns that share values across the two files win over columns with a telling label. `other_places` holds the
    codes and name stems of the level above.
    """
    given = _given(level, table, fields)
    sides = {"": table, "boundary_": fields} if level.table else {"": table}
    free = {side: [label for label in frame if _may_name_places(frame, label)] for side, frame in sides.items()}
    found: dict[str, str] = {}
    for role, form in (("name", name_stem), ("id", _as_code), ("parent", _as_parent)):
        values = {
            side: {
                label: set(map(form, frame[label].unique())) - {""}
                for label in ([given[side + role]] if side + role in given else free[side])
                if label and (side + role in given or _suits(role, frame, label, found, given, side))
            }
            for side, frame in sides.items()
        }
        pair = _best_pair(*values.values()) if level.table else ()
        for number, side in enumerate(sides):
            known = other_places | (set(table[found["name"]].map(name_stem)) if side and found["name"] else set())
            best = pair[number] if pair else _by_label(role, values[side], known, sides[side])
            found[side + role] = given.get(side + role, best)
    if level.table and not given.keys() & {"id", "boundary_id"} and _codes_contradict_names(table, fields, found):
        found["id"] = ""
    return found


def population_column(table: pd.DataFrame, taken: Iterable[str], year: int | None, path: Path) -> str:
    """The column that counts everyone, residents before registered people. Asks unless one stands out."""
    numeric = count_columns(table, taken)
    labels = [label for label in numeric if not _has(_NOT_PEOPLE, label)]
    about_people = _has(_PEOPLE, table.attrs.get("title", "")) or any(_has("^(男|male)", label) for label in table)
    choices = [label for label in labels if _has(_PEOPLE, label)] or [
        label for label in labels if about_people and _has(f"{_TOTAL}|{YEAR}|count|value|number|数|數", label)
    ]
    tests: list[Callable[[str], bool]] = [
        lambda label: str(year) in label,
        lambda label: not _has(_BASES["registered"], label),
        lambda label: (
            not re.sub("|".join([_PEOPLE, _TOTAL, *_BASES.values(), r"\(.*\)|[数數年末人\W]"]), "", folded(label))
        ),
        lambda label: _has(_BASES["resident"], label),
        lambda label: _has(_TOTAL, label) and not any(_has(YEAR, other) and _has(_TOTAL, other) for other in choices),
    ]
    for test in tests:
        choices = list(filter(test, choices)) or choices
    if len(choices) != 1:
        problem = _("It is not clear which column of {file} holds the population.", file=path.name)
        raise Question(problem, "population", dict.fromkeys(choices + numeric) or table.columns)
    return choices[0]


def count_columns(table: pd.DataFrame, taken: Iterable[str]) -> list[str]:
    """The columns, other than `taken`, that are mostly numbers."""
    sample = table.drop(columns=list(taken), errors="ignore").iloc[:: len(table) // 50 + 1]
    cells = pd.Series(sample.to_numpy().ravel(), dtype="str")
    is_number = parse_numbers(cells, ".").notna() | parse_numbers(cells, ",").notna()
    numbers, texts = (mask.to_numpy().reshape(sample.shape).sum(0) for mask in (is_number, cells.map(filled) != ""))
    return [label for label in sample.columns[numbers * 2 >= texts.clip(1)] if not _has(f"{_CODE}|{_SERIAL}", label)]


def stated_unit(*texts: str) -> int | None:
    """People for each 1 in the table, from the first of the texts that says."""
    return next((unit for text in texts for unit, words in _UNITS.items() if _has(words, text)), None)


def stated_basis(*texts: str) -> str | None:
    """Whom the table counts, from the first of the texts that names just one basis."""
    named = ([basis for basis, words in _BASES.items() if _has(words, text)] for text in texts)
    return next((bases[0] for bases in named if len(bases) == 1), None)


def _given(level: CensusLevel, table: pd.DataFrame, fields: pd.DataFrame) -> dict[str, str]:
    """The columns that the region file names. One that only the boundaries have is taken to mean theirs."""
    given = {}
    for role in ROLES:
        for key in (role, f"boundary_{role}"):
            if (wanted := getattr(level, key)) is None:
                continue
            if key == role and not (level.table and wanted in fields and folded(wanted) not in map(folded, table)):
                given[key] = wanted and find_column(table, wanted, level.counts_file, key)
            else:
                given[f"boundary_{role}"] = wanted and find_column(fields, wanted, level.boundaries, key)
    return given


def _may_name_places(frame: pd.DataFrame, label: str) -> bool:
    """Of the columns of numbers, only those labelled as codes and the first few can be codes."""
    if _has(f"{_SERIAL}|{_NOT_PLACE}", label) or (_has(_PEOPLE, label) and not _has(_CODE, label)):
        return False
    return _has(_CODE, label) or frame.columns.get_loc(label) < 3 or _is_words(frame[label])


def _suits(role: str, frame: pd.DataFrame, label: str, found: dict[str, str], given: dict[str, str], side: str) -> bool:
    taken = [(given | found).get(side + other) for other in ROLES if other != role]
    if label in taken:
        return False
    if role == "parent":
        finest = max((frame[other].nunique() for other in taken if other), default=0)
        return frame[label][frame[label] != ""].nunique() <= min(finest, len(frame) - 1)
    is_code = _has(_CODE, label) or not (_has(_NAME, label) or _is_words(frame[label]))
    return (
        not is_code
        if role == "name"
        else is_code and (frame[label].nunique() > 1 or "E+" in frame[label].iloc[0] or len(frame) == 1)
    )


def _best_pair(left: dict[str, set[str]], right: dict[str, set[str]]) -> tuple[str, ...]:
    """The two columns with most values in common, if those are a fair part of the shorter one."""
    shared = {
        (one, other): (count, len(values) + len(others), _has(_NAME, one))
        for one, values in left.items()
        for other, others in right.items()
        if (count := len(values & others)) and count * 4 >= min(len(values), len(others))
    }
    return max(shared, key=shared.__getitem__, default=())


def _by_label(role: str, values: dict[str, set[str]], known: set[str], frame: pd.DataFrame) -> str:
    """The likeliest column with nothing in the other file to compare it with: the finest one that is labelled so."""
    if role == "parent":
        linked = [label for label, own in values.items() if len(own & known) * 2 > len(own)]
        labels = linked or [label for label in values if _has(_PARENT, label) and values[label]]
    elif role == "id":
        labels = [label for label in values if _has(_CODE, label) and not (values[label] and values[label] <= known)]
        finest = max((frame[label].nunique() for label in frame if _is_words(frame[label])), default=0)
        labels = [label for label in labels if len(values[label]) * 2 > finest]
    else:
        labels = [label for label in values if _has(_NAME, label)] or list(values)
    return max(labels, key=lambda label: len(values[label]), default="")


def _codes_contradict_names(table: pd.DataFrame, fields: pd.DataFrame, found: dict[str, str]) -> bool:
    """Two files may each number their rows from 1, in different orders."""
    if not all(found[key] for key in ("id", "name", "boundary_id", "boundary_name")):
        return False
    rows, shapes = (
        dict(zip(frame[found[side + "name"]].map(name_stem), frame[found[side + "id"]].map(_as_code), strict=True))
        for side, frame in (("", table), ("boundary_", fields))
    )
    codes = set(shapes.values()) - {""}
    agree = [code == shapes[name] for name, code in rows.items() if name and name in shapes and code in codes]
    return sum(agree) < 0.8 * len(agree) and max(map(len, codes)) < 5


def _as_code(text: str) -> str:
    return code_key(clean_code(text))


def _as_parent(text: str) -> str:
    return name_stem(_as_code(text))


def _is_words(column: pd.Series) -> bool:
    sample = [text for text in column.iloc[:: len(column) // 50 + 1] if filled(text)]
    return sum(not re.fullmatch(r"[A-Za-z]{0,3}[\d\W_]+(\d[Ee]\+\d+)?", text) for text in sample) * 2 > len(sample)


def _has(pattern: str, label: str) -> bool:
    return re.search(pattern, folded(label)) is not None
