"""Groups by sex and age that a table's columns would give. Labels propose them, and their totals must prove them."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise

from popengine.messages import _
from popengine.region import CensusLevel
from popengine.workspace.editing.review import column_previews

_FEMALE = re.compile(
    r"(?i)女|여자|여성|жен|female|wom[ae]n|femme|mujer|mulher|weib|frau|vrouw|femmin|kvinn?|kobiet|(?<![a-z])(f|fem)(?![a-z])"
)
_MALE = re.compile(
    r"(?i)男|남자|남성|муж|male|homme|hombre|homens|männ|mannen|masc|mężcz|(?<![a-z])(m|men|män|menn)(?![a-z])"
)
_AGE = re.compile(r"(?<!\d)(?:1[01]\d|\d\d?)(?!\d)")
_ADULT, _OLD_AGES = 15, (60, 65)
_LEAST_SHARE, _MOST_SHARE = 0.99, 1.001
"""Of the population, that a set of columns must hold. Some people are of unknown age, and counts may be rounded."""


def suggested_groups(level: CensusLevel) -> dict[str, tuple[str, ...]]:
    """For a level whose population column is known. A group that it already has keeps its name."""
    totals = {column: preview.total for column, preview in column_previews(level).items()}
    names = {columns: name for name, columns in level.groups.items()}
    groups = groups_among(totals, level.population or "")
    return {names.get(columns, name): columns for name, columns in groups.items()}


def groups_among(totals: Mapping[str, float], population: str) -> dict[str, tuple[str, ...]]:
    """The columns of each group, by its name. `totals` has the sum of each column of numbers, in the file's order."""
    if not totals.get(population):
        return {}

    def is_everyone(columns: list[str]) -> bool:
        return _LEAST_SHARE <= sum(totals[column] for column in columns) / totals[population] <= _MOST_SHARE

    others = [column for column in totals if column != population]
    bands = next(filter(is_everyone, _age_bands(others)), [])
    males, females = _by_sex(others)
    pairs = [[male, female] for male in males for female in females]
    by_sex = (candidate for candidate in chain(pairs, _age_bands(others)) if all(_by_sex(candidate)))
    males, females = _by_sex(next(filter(is_everyone, by_sex), []))
    groups = {_("Males"): males, _("Females"): females} if males and females and is_everyone(males + females) else {}
    starts = set(map(_first_age, bands))
    if _ADULT in starts:
        groups["0-14"] = [band for band in bands if _first_age(band) < _ADULT]
        if 65 in starts:
            groups["15-64"] = [band for band in bands if _ADULT <= _first_age(band) < 65]
        groups |= {f"{age}+": [band for band in bands if _first_age(band) >= age] for age in _OLD_AGES if age in starts}
        following = others[others.index(bands[-1]) + 1 :][:1]
        if max(starts) == 60 and following and _first_age(following[0]) == 65:
            groups["65+"] = following
    return {name: tuple(columns) for name, columns in groups.items()}


def _by_sex(columns: list[str]) -> tuple[list[str], list[str]]:
    females = [column for column in columns if _FEMALE.search(column)]
    return [column for column in columns if _MALE.search(column) and column not in females], females


def _first_age(label: str) -> int:
    """-1 for a label with none."""
    age = _AGE.search(label)
    return int(age[0]) if age else -1


def _age_bands(columns: list[str]) -> Iterator[list[str]]:
    """Sets of columns that run from childhood to old age: for both sexes together, in turns, or one after the other."""
    runs: list[list[str]] = []
    for column in columns:
        if (age := _first_age(column)) < 0:
            continue
        if runs and age >= _first_age(runs[-1][-1]):
            runs[-1].append(column)
        else:
            runs.append([column])
    runs = [run for run in runs if _first_age(run[0]) < _ADULT and _first_age(run[-1]) >= min(_OLD_AGES)]
    for run in runs:
        yield run
    for first, second in pairwise(runs):
        yield first + second
    for run in runs:
        males, females = _by_sex(run)
        yield [column for column in run if column in males + females]
        yield [column for column in run if column not in males + females]
    for run in runs:
        yield run[:-1]  # The last may be a part of the one before it: 60 and over, of whom 65 and over.
