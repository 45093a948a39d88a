"""Choosing among the sheets of a workbook."""

from contextlib import suppress
from itertools import combinations

import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs.census.joining.matching import match
from popengine.inputs.census.level_files import level_table
from popengine.inputs.census.reading.key_columns import key_columns
from popengine.inputs.census.reading.population import rank_columns
from popengine.inputs.census.reading.quantities import (
    preview,
)
from popengine.inputs.census.reading.row_labels import (
    key_labels,
    labels_of_level,
)
from popengine.inputs.census.reading.vocabulary import years_in
from popengine.inputs.questions import Preview, Question
from popengine.region import CensusLevel

_MOST_SHEETS_TRIED = 20


def with_sheet(level: CensusLevel, fields: pd.DataFrame, year: int | None) -> CensusLevel:
    """The level with its sheet, if the workbook has several and the evidence leaves one."""
    try:
        level_table(level)
    except Question as question:
        if question.key != "sheet" or level.sheet:
            raise
        return level.model_copy(update={"sheet": _chosen(question, level, fields, year)})
    return level


def _chosen(question: Question, level: CensusLevel, fields: pd.DataFrame, year: int | None) -> str:
    """The sheet named for the year, the only one whose rows are the boundaries', or the sum of two others."""
    sheets = question.options
    dated = [sheet for sheet in sheets if years_in(sheet)]
    of_year = [sheet for sheet in dated if years_in(sheet) == {year}]
    if len(of_year) == 1 < len(dated) and _tried(level, of_year[0], fields, year)[0]:
        return of_year[0]
    if len(sheets) > _MOST_SHEETS_TRIED:
        raise question
    tried = {sheet: _tried(level, sheet, fields, year) for sheet in sheets}
    ranked = sorted(sheets, key=lambda sheet: tried[sheet][0], reverse=True)
    most, next_most = (tried[sheet][0] for sheet in ranked[:2])
    if most > 4 * next_most and (not next_most or most > 0.9 * len(fields)):
        return ranked[0]
    previews = {sheet: people for sheet, (matched, people) in tried.items() if people and matched > 0.9 * most}
    for sheet, people in previews.items():
        others = [other.total for name, other in previews.items() if name != sheet]
        is_sum = any(one and other and abs(one + other - people.total) < 0.5 for one, other in combinations(others, 2))
        if is_sum and people.total > max(others) - 0.5:
            return sheet
    raise Question(question.text, question.key, ranked, previews) from None


def _tried(level: CensusLevel, sheet: str, fields: pd.DataFrame, year: int | None) -> tuple[int, Preview | None]:
    """How many rows of a sheet have a boundary, and their sum under its likeliest population column."""
    with suppress(PopEngineError):
        table = level_table(level := level.model_copy(update={"sheet": sheet}))
        level = level.model_copy(update=key_columns(level, table, fields, set(), []))
        rows, features = labels_of_level(level, table, fields)
        matched = list(match(rows.drop_duplicates(), features.drop_duplicates()))
        ranking = rank_columns(table, key_labels(level), year, is_census_table=True)
        has_one_sum = ranking.labels and not rows.duplicated().any()
        return len(matched), preview(table.loc[matched], ranking.labels[0]) if has_one_sum else None
    return 0, None
