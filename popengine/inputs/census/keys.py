"""The forms in which two files' codes and place names are compared."""

import re
import unicodedata
from functools import lru_cache

import pandas as pd
from anyascii import anyascii

from popengine.inputs.files.tables import folded

_remembered = lru_cache(maxsize=2**18)  # each label is compared many times over
_NOTHING = {"na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "--", "—", "…", "...", ".."}
_FOOTNOTE = re.compile(r"[①-⑳¹²³⁰-⁹*†]+$|\s*[(\[（【]\s*注?\d{1,2}\s*[)\]）】]$")
_OFFICE = {"(?<=[^村])村?(村委会|村民委员会)$": "村", "(社区)?(居委会|居民委员会)$": "社区", "(街道)?办事处$": "街道"}
_NUMERAL = re.compile("([二三四五六七八九]?)(十)([一二三四五六七八九]?)|[一二三四五六七八九]")
_DIGITS = str.maketrans("一二三四五六七八九", "123456789")
_LATIN_GLOSS = re.compile("(?<=[\u3400-\u9fff])[a-z]{4,}$")  # 南京 Nanjing
_LAST_LATIN_LETTER = "\u024f"
_RANK = re.compile(
    "(?<=..)(省|市|(壮族|回族|维吾尔)?自治区|特别行政区|自治[州县旗]|地区|盟|县|縣|旗|街道|社区|区|區|镇|鎮|乡|鄉|村"
    "|province|county|district|city|township|town|village|ward)$"
)


def filled(text: str) -> str:
    """The text, or nothing if it only says that there is nothing."""
    return "" if text.casefold() in _NOTHING else text


@_remembered
def clean_code(text: str) -> str:
    """A code without what spreadsheets add to it: `="0101"`, `'0101` and `101.0`."""
    if text.isascii() and text.isdigit():
        return text
    return re.sub(r"^(\d+)[.,]0+$", r"\1", filled(unicodedata.normalize("NFKC", text).strip("='\" ")))


def code_key(code: str) -> str:
    """A code as it compares once a spreadsheet has dropped its leading zeros."""
    return code.casefold().lstrip("0") or code[:1]


def code_stem(code: str) -> str:
    """What the codes of a unit's children start with: 5304 for 530400."""
    stem = code.rstrip("0")
    if len(code) - len(stem) < 2:
        return code
    return code[: next((size for size in (2, 4, 6, 9) if len(stem) <= size < len(code)), len(stem))]


@_remembered
def name_key(name: str) -> str:
    """A name without footnote marks, accents and punctuation, and with a committee's name as that of its village."""
    key = re.sub(r"\W", "", unicodedata.normalize("NFKD", folded(_FOOTNOTE.sub("", name))))
    if max(key, default="") <= _LAST_LATIN_LETTER:
        return anyascii(key)  # for letters such as đ and ø, which are not a letter and an accent
    key = _LATIN_GLOSS.sub("", key)
    for office, place in _OFFICE.items():
        key = re.sub(office, place, key)
    return _NUMERAL.sub(_in_digits, key)


def _in_digits(numeral: re.Match[str]) -> str:
    """二十一 as 21, since one file writes 一丁目 where another writes 1丁目."""
    tens, ten, ones = numeral.groups()
    return ((tens or "1") + (ones or "0") if ten else numeral[0]).translate(_DIGITS)


@_remembered
def name_stem(name: str) -> str:
    """A name without its rank: 北京 for 北京市."""
    return _RANK.sub("", name_key(name))


def parent_key(parent: str) -> str:
    """A parent, which may be given by its code or its name."""
    return name_stem(code_key(parent))


def labels_of(frame: pd.DataFrame) -> pd.Series:
    """What a sentence calls each row or boundary."""
    return frame["name"].mask(frame["name"] == "", frame["key"])


def key_and_name(key: str, name: str) -> str:
    return key if name in key else f"{key} {name}"


def unique_keys(frame: pd.DataFrame) -> pd.Series:
    """What the region file calls each row or boundary: its id, else its name, with its parent where names repeat."""
    keys = frame["id"].where(frame["id"] != "", frame["name"])
    keys = keys.mask(keys.duplicated(keep=False) & (frame["parent"] != ""), frame["parent"] + "/" + keys)
    number = keys.groupby(keys).cumcount() + 1
    return keys.mask((number > 1) | (keys == ""), (keys + " #" + number.astype("str")).str.strip())


def references(frame: pd.DataFrame) -> dict[str, int]:
    """The index of each row under its key, and under its name where no other row shares that."""
    forms = [frame["name"], frame["parent"] + "/" + frame["name"], frame["key"]]
    return {label: index for form in forms for index, label in form.drop_duplicates(keep=False).items()}
