"""The ways to take a key from a cell, for two files that write the same place differently."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import pandas as pd
from anyascii import anyascii

from popengine.inputs.census.keys import name_key, name_stem
from popengine.inputs.files.tables import folded

CodeForm = Callable[[pd.Series], pd.Series]
NameForm = Callable[[str], str]

_SHORTEST_CUT = 5
_CODE_BESIDE_NAME = re.compile(
    r"^[A-Z]{0,3}\d[\d.]*[\s:\-–]+(?=\D)|^\d{2,}(?=[^\x00-\x7f])|\s*[(\[]\w*\d{2,}[)\]]$|(?<=\D)-\d+$"
)


def plain_codes(codes: pd.Series) -> pd.Series:
    """Codes as they compare once a spreadsheet has dropped their leading zeros."""
    return codes.str.lower().str.replace(r"^0+(.)", r"\1", regex=True)


def code_forms(rows: pd.Series, places: pd.Series) -> Iterator[CodeForm]:
    """The forms in which two columns of codes may agree, the least changed first."""
    yield plain_codes
    yield partial(_replaced, r"\D", "")  # PH0102, 01.02
    yield partial(_replaced, r"^.*\D(\d+)\D*$", r"\1")  # 0500000US08001, Jongno (1111000000)
    yield partial(_replaced, r"[\s:].*", "")  # AT111 Mittelburgenland
    yield partial(_replaced, r"^\D*(\d{2,}?)0*$", r"\1")  # 530402000000
    if rows.str.contains("-").any() or places.str.contains("-").any():  # joined columns that lost their leading zeros
        yield partial(_replaced, r"-0+(\d)", r"-\1")
        yield partial(_padded, "0")
        yield partial(_padded, "00")
    widths = [int(codes.str.len().median()) for codes in (rows, places)]
    if min(widths) < max(widths) and min(widths) >= _SHORTEST_CUT:
        yield lambda codes: plain_codes(codes.str[: min(widths)])  # a check digit or a suffix
    if 3 <= min(widths) < max(widths):
        yield lambda codes: plain_codes(codes.str[-min(widths) :])  # the parent's code in front


def best_code_form(rows: pd.Series, places: pd.Series) -> tuple[CodeForm, int]:
    """The form under which most codes of two columns pair off one to one, and how many do."""
    sides = [codes[codes != ""].drop_duplicates() for codes in (rows, places)]
    best: tuple[CodeForm, int] = (plain_codes, 0)
    possible = min(map(len, sides))
    for form in code_forms(*sides) if possible else ():
        left, right = (form(codes).drop_duplicates(keep=False) for codes in sides)
        if (shared := len(set(left.tolist()).intersection(right.tolist()) - {""})) > best[1]:
            best = form, shared
        if shared == possible:
            break
    return best


def name_forms(rows: pd.Series, places: pd.Series) -> Iterator[tuple[NameForm, NameForm]]:
    """The forms of a row's and a boundary's name that may agree, the least changed first.

    A rank is dropped on one side only: 临海县 and 临海区 may be two places.
    """
    yield folded, folded
    yield name_key, name_key
    for form in (name_stem, _first_part):
        yield name_key, form
        yield form, name_key
    yield _first_part, _first_part
    yield _sorted_words, _sorted_words
    row_ranks, place_ranks = _shared_words(rows, places), _shared_words(places, rows)
    if row_ranks or place_ranks:
        yield partial(_without_words, row_ranks), partial(_without_words, place_ranks)


def convention_forms() -> Iterator[tuple[NameForm, NameForm]]:
    """Forms that could pair two names by chance, and so hold only where a whole column is written that way."""
    yield name_key, _last_part
    yield _last_part, name_key
    yield _romanised, _romanised


def name_variants(names: pd.Series) -> list[set[str]]:
    """Every form of each name, to tell whether a column holds another file's names at all."""
    without_ranks = partial(_without_words, _shared_words(names, names.iloc[:0]))
    forms = (name_key, name_stem, _first_part, _last_part, _sorted_words, _romanised, without_ranks)
    return [{form(name) for form in forms} - {""} for name in names]


def without_code(name: str) -> str:
    """The text beside a code in the same cell."""
    return _CODE_BESIDE_NAME.sub("", name.lstrip(". "))


def path_parents(names: pd.Series) -> pd.Series:
    """The parent in cells such as `Adams County, Ohio` or `Adana (Ceyhan)`: beside the part that varies most."""
    paths = {name: path for name in names.unique() if len(path := _path(name)) > 1}
    if len(paths) < 0.7 * names.nunique():
        return names.str[:0]
    starts, ends = (len({path[end] for path in paths.values()}) for end in (0, -1))
    return names.map({name: path[1 if starts > ends else -2] for name, path in paths.items()}).fillna("").astype("str")


def _path(name: str) -> list[str]:
    return [part for part in re.split(r"\s*[>/|\\,;()]\s*", without_code(name)) if part]


def _replaced(pattern: str, replacement: str, codes: pd.Series) -> pd.Series:
    return plain_codes(codes.str.replace(pattern, replacement, regex=True))


def _padded(zeros: str, codes: pd.Series) -> pd.Series:
    return _replaced(r"\D", "", codes.str.replace(r"^(.*-)", rf"\1-{zeros}", regex=True))


def _main_text(name: str) -> str:
    return re.split(r"[,;(（]| [-–/] ", without_code(name))[0]


@lru_cache(maxsize=2**18)
def _first_part(name: str) -> str:
    """Halle for `15002 Halle (Saale), Stadt`."""
    return name_key(_main_text(name))


def _last_part(name: str) -> str:
    """The end of a path such as `서울특별시 종로구 사직동`."""
    path = _path(name)
    return name_key(path[-1] if len(path) > 1 else _main_text(name).strip().rpartition(" ")[2])


def _sorted_words(name: str) -> str:
    """The same for `Coruña, A` and `A Coruña`. Words with digits keep their order."""
    words = [name_key(word) for word in re.split(r"[\s,()]+", without_code(name))]
    return "".join(words if any(map(str.isdigit, words)) else sorted(words))


def _romanised(name: str) -> str:
    return name_key(anyascii(name_stem(name)))


def _words(name: str) -> list[str]:
    return [key for word in _main_text(name).split() if (key := name_key(word))]


def _shared_words(names: pd.Series, others: pd.Series) -> frozenset[str]:
    """The words, such as `Kota` or `City of`, that start or end many of the names and hardly any of the others."""

    def edge_words(column: pd.Series) -> Counter[str]:
        phrases = (words for words in map(_words, column) if len(words) > 1)
        return Counter(word for words in phrases for word in {*words[:-1][:3], words[-1]})

    own, theirs = edge_words(names), edge_words(others)
    return frozenset(
        word
        for word, count in own.items()
        if count >= max(3, len(names) / 20) and 20 * theirs[word] * len(names) <= count * len(others)
    )


def _without_words(dropped: frozenset[str], name: str) -> str:
    return "".join(word for word in _words(name) if word not in dropped)
