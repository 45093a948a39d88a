"""A layer's attributes as people record them: "3 floors", "12 m", 0 for unknown, codes stored as numbers."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyproj import CRS

from popengine.inputs.files.numbers import parse_numbers
from popengine.inputs.files.tables import cell_text, folded
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import Layer

NUMBER_RANGES = {
    "floors": (0, 200),
    "height_m": (0, 900),
    "floor_area_m2": (0, 1e7),
    "footprint_m2": (0, 1e7),
    "year_built": (1000, 2100),
}
"""Values outside these, or at their ends, stand for "unknown"."""

LAND_SURVEY_COLUMN = "DLBM"
LAND_SURVEY_BUILT = ("0701", "0702", "05H1", "0601", "08H1", "08H2", "08H2A", "09", "201", "202", "203")
"""Classes of China's third land survey (三调) where people live: housing, and the sites that have dormitories."""
LAND_SURVEY_WATER = ("1101", "1102", "1103", "1104", "1104A", "1104K", "1105", "1106", "1107", "1107A", "1110")

_FOOT_M = 0.3048
_FLOOR_FT = (7.5, 20)
_ENOUGH_BUILDINGS = 10
_NOT_STREETS = re.compile(
    r"\b((mono|light)?rail(way|road)?|subway|tram(way|line)?|motorway|expressway|freeway)s?\b|铁路|鐵路|地铁|高速", re.I
)
_CHINESE_DIGITS = "一二三四五六七八九"
_CHINESE_NUMBERS = {"两": "2"} | {
    tens + digit: str(10 * ten + one)
    for ten, tens in enumerate(["", "十", *(f"{digit}十" for digit in _CHINESE_DIGITS[1:])])
    for one, digit in enumerate(["", *_CHINESE_DIGITS])
}


def cleaned(column: pd.Series, key: str) -> pd.Series:
    """The column for a key of the region file: text with "" where missing, or plausible numbers with NaN."""
    values = interpreted(column, key)
    return pd.Series(plausible(values.to_numpy(), key), column.index) if key in NUMBER_RANGES else values


def interpreted(column: pd.Series, key: str, *, in_feet: bool = False) -> pd.Series:
    """As `cleaned`, but with numbers of any size. `in_feet` is for numbers that do not give their own unit."""
    if key in NUMBER_RANGES and pd.api.types.is_numeric_dtype(column):
        return column.astype(float) * (_FOOT_M if in_feet else 1)
    codes, distinct = texts_of(column)
    texts = pd.Series(distinct, dtype="str")
    if key in NUMBER_RANGES:
        values = _measures(texts, key, in_feet)
    elif key == "setting":
        values = _settings(texts)
    else:
        values = _land_survey_codes(texts) if is_land_survey(column.name) else texts
    return values.take(codes).set_axis(column.index)


def plausible(numbers: NDArray[np.floating], key: str) -> NDArray[np.floating]:
    low, high = NUMBER_RANGES[key]
    return np.where((numbers > low) & (numbers < high), numbers, np.nan)


def texts_of(column: pd.Series) -> tuple[NDArray[np.int64], list[str]]:
    """Each row's position among the column's distinct values, and those as text."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return codes, ["" if pd.isna(value) else cell_text(value).strip() for value in distinct.tolist()]


def height_evidence(heights: pd.Series, floors: pd.Series | None, crs: CRS) -> dict[str, int]:
    """What some buildings show of the unit of their heights, as counts that add up over a layer."""
    if floors is None and not _is_in_feet(crs):
        return {}
    numbers = pd.to_numeric(heights, errors="coerce").astype(float)  # A value such as "12 m" is not in doubt.
    numbers = plausible(numbers.to_numpy() * _FOOT_M, "height_m") / _FOOT_M
    storeys = np.zeros(len(numbers)) if floors is None else cleaned(floors, "floors").to_numpy()
    per_floor = numbers[storeys > 1] / storeys[storeys > 1]
    marks = {
        "heights": numbers > 0,
        "floors": per_floor > 0,
        "low floors": per_floor <= _FLOOR_FT[0],
        "high floors": per_floor >= _FLOOR_FT[1],
        "too tall for metres": (numbers >= NUMBER_RANGES["height_m"][1]) & (numbers.round() != 999),
    }
    return {name: int(marked.sum()) for name, marked in marks.items()}


def heights_in_feet(layer: Layer, column: str, evidence: Counter[str], crs: CRS) -> bool:
    """As stated, or as the column's name or the median height of a floor shows. Asks if only the CRS's unit says so."""
    if layer.height_unit:
        return layer.height_unit == "ft"
    if re.search(r"(?<![a-z])ft$|feet|英尺", column.lower().strip("() ")):
        return True
    if evidence["floors"] >= _ENOUGH_BUILDINGS:
        return 2 * max(evidence["low floors"], evidence["high floors"]) < evidence["floors"]
    if not (evidence["heights"] and _is_in_feet(crs)):
        return False
    if evidence["too tall for metres"]:
        return True
    problem = _("The coordinates of {file} are in feet. Are its heights in feet, or in metres?", file=layer.path.name)
    raise Question(problem, "height_unit", ["ft", "m"])


def is_street(categories: pd.Series) -> NDArray[np.bool_]:
    """Whether people may live along each class of road, as they do not along railways and expressways."""
    codes, distinct = pd.factorize(categories)
    return np.array([not _NOT_STREETS.search(label.replace("_", " ")) for label in distinct], bool)[codes]


def one_spelling(texts: pd.Series, counts: NDArray[np.integer] | int = 1) -> pd.Series:
    """Labels that differ only in case, spacing or width, all in their commonest spelling. Each may stand for many."""
    uses = pd.Series(counts, texts.index).groupby(texts).sum().to_dict()
    spellings = sorted(uses, key=lambda text: (-uses[text], len(text), text))
    commonest: dict[str, str] = {}
    return texts.map({text: commonest.setdefault(folded(text).rstrip(".。"), text) for text in spellings})


def is_land_survey(column: object) -> bool:
    return str(column).upper() in (LAND_SURVEY_COLUMN, "地类编码")


def _is_in_feet(crs: CRS) -> bool:
    return "foot" in crs.axis_info[0].unit_name.lower()


def _measures(texts: pd.Series, key: str, bare_in_feet: bool) -> pd.Series:
    """The first number of each text, in metres where it is given in feet."""
    texts = texts.str.normalize("NFKC").str.lower()
    if key == "year_built":
        return texts.str.extract(r"(\d{4})")[0].astype(float)
    in_feet = texts.str.contains(r"ft|feet|\d *['′](?: *\d\d? *\"|$)")
    in_feet |= bare_in_feet & ~texts.str.contains("m|米")
    if key.endswith("_m2"):
        numbers = parse_numbers(texts.str.extract(r"(-?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?)")[0])
        return numbers * np.where(in_feet, _FOOT_M**2, 1)
    texts = texts.str.replace(r"地下.+?层", "", regex=True)
    texts = texts.str.replace(f"[{_CHINESE_DIGITS}十两]+", lambda word: _CHINESE_NUMBERS.get(word[0], ""), regex=True)
    numbers = texts.str.extract(r"(-?\d+(?:[.,]\d+)?)")[0].str.replace(",", ".").astype(float)
    return numbers * np.where(in_feet, _FOOT_M, 1) + texts.str.match(r"g *\+")  # G+3 is the ground floor and three


def _settings(texts: pd.Series) -> pd.Series:
    rural = texts.str.contains(r"rural|village|^r$|村|乡|鄉", case=False)
    urban = texts.str.contains(r"urban|city|town|^u$|城|镇|鎮", case=False)
    negated = texts.str.contains(r"^no[nt]?\b|^non|[ _]non|非", case=False)
    rural, urban = np.where(negated, urban & ~rural, rural), np.where(negated, rural & ~urban, urban)
    return pd.Series(np.select([rural, urban], ["rural", "urban"], ""), dtype="str")


def _land_survey_codes(texts: pd.Series) -> pd.Series:
    """Put back the zero that 0701 loses as a number. The codes 201 to 205, for whole settlements, never had one."""
    return texts.str.upper().str.replace(r"^([13-8]\d\d|9)$", r"0\1", regex=True)
