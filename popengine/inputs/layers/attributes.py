"""A layer's attributes as people record them: "3 floors", "12 m", 0 for unknown, codes stored as numbers."""

import numpy as np
import pandas as pd

from popengine.inputs.files.numbers import parse_numbers
from popengine.inputs.files.tables import cell_text, folded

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
_CHINESE_DIGITS = "一二三四五六七八九"
_CHINESE_NUMBERS = {"两": "2"} | {
    tens + digit: str(10 * ten + one)
    for ten, tens in enumerate(["", "十", *(f"{digit}十" for digit in _CHINESE_DIGITS[1:])])
    for one, digit in enumerate(["", *_CHINESE_DIGITS])
}


def cleaned(column: pd.Series, key: str) -> pd.Series:
    """The column for a key of the region file: text with "" where missing, or plausible numbers with NaN."""
    if key in NUMBER_RANGES and pd.api.types.is_numeric_dtype(column):
        return _plausible(column.astype(float), key)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = pd.Series(["" if pd.isna(value) else cell_text(value).strip() for value in distinct], dtype="str")
    if key in NUMBER_RANGES:
        values = _plausible(_measures(texts, key), key)
    elif key == "setting":
        values = _settings(texts)
    else:
        values = _land_survey_codes(texts) if is_land_survey(column.name) else texts
    return values.take(codes).set_axis(column.index)


def one_spelling(texts: pd.Series) -> pd.Series:
    """Labels that differ only in case, spacing or width, all in their commonest spelling."""
    uses = texts.value_counts().to_dict()
    spellings = sorted(uses, key=lambda text: (-uses[text], len(text), text))
    commonest: dict[str, str] = {}
    return texts.map({text: commonest.setdefault(folded(text).rstrip(".。"), text) for text in spellings})


def is_land_survey(column: object) -> bool:
    return str(column).upper() in (LAND_SURVEY_COLUMN, "地类编码")


def _plausible(numbers: pd.Series, key: str) -> pd.Series:
    return numbers.where(numbers.between(*NUMBER_RANGES[key], inclusive="neither"))


def _measures(texts: pd.Series, key: str) -> pd.Series:
    """The first number of each text, in metres where it is given in feet."""
    texts = texts.str.normalize("NFKC").str.lower()
    if key == "year_built":
        return texts.str.extract(r"(\d{4})")[0].astype(float)
    in_feet = texts.str.contains(r"ft|feet|\d *['′](?: *\d\d? *\"|$)")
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
    return pd.Series(np.select([rural, urban], ["rural", "urban"], ""), dtype="str")


def _land_survey_codes(texts: pd.Series) -> pd.Series:
    """Put back the zero that 0701 loses as a number. The codes 201 to 205, for whole settlements, never had one."""
    return texts.str.upper().str.replace(r"^([13-8]\d\d|9)$", r"0\1", regex=True)
