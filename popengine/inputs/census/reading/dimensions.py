"""Tables with several rows for each unit, one for each year, sex or age: which of them count everyone."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from popengine.inputs.census.reading import vocabulary
from popengine.inputs.census.reading.quantities import declared_unit, rough_numbers
from popengine.inputs.census.reading.vocabulary import says, years_in
from popengine.inputs.files.tables import find_column, folded
from popengine.inputs.questions import Preview, Question
from popengine.messages import _
from popengine.region.census import SUM

_MOST_VALUES = 400
_MOST_COLUMNS = 20


def chosen_rows(table: pd.DataFrame, wanted: dict[str, str], path: Path) -> pd.DataFrame:
    """The rows with the wanted value in each of the columns named. The values join the title: they may hold a unit."""
    title = table.attrs.get("title", "")
    for label, value in wanted.items():
        column = table[find_column(table, label, path)]
        if value != SUM:
            table = table[column.isin([own for own in column.unique() if folded(own) == folded(value)])]
        if table.empty:
            problem = _("No row of {file} has {value} under {column}.", file=path.name, value=value, column=label)
            raise Question(problem, f'rows."{label}"', column.unique())
        table.attrs = {"title": (title := f"{title}\n{value}")}
    return table


def settled_dimensions(
    table: pd.DataFrame, units: pd.Series, measure: str, year: int | None, path: Path
) -> dict[str, str]:
    """The value to use in each column that repeats the units: the region's year, or the total of the other values.

    `units` numbers each row's unit, and `measure` is the likeliest population column.
    """
    people, chosen = rough_numbers(table[measure]), dict[str, str]()
    while columns := _dimensions(table.drop(columns=measure), units[table.index]):
        values = ((label, _settled_value(table[label], people, units, year)) for label in columns)
        label, value = next(((label, value) for label, value in values if value is not None), (None, None))
        if label is None or value is None:
            break
        chosen[label] = value
        table = chosen_rows(table, {label: value}, path)
    return chosen


def open_dimension(table: pd.DataFrame, units: pd.Series, measure: str) -> str | None:
    """A column whose values each unit has a row for, if there still is one."""
    for label in _dimensions(table.drop(columns=measure), units[table.index]):
        if table[label].isin(_common_values(table[label], units)).mean() > 0.5:
            return label
    return None


def dimension_question(table: pd.DataFrame, label: str, measure: str, path: Path) -> Question:
    """`table` has the rows that the previews sum."""
    people = rough_numbers(table[measure]) * (declared_unit(table, measure) or 1)
    previews = {
        str(value): Preview(float(people[rows.index].sum()), tuple(rows.head(3)))
        for value, rows in table[measure].groupby(table[label], sort=False)
    }
    if all(map(years_in, previews)):
        options = sorted(previews, key=lambda value: max(years_in(value)), reverse=True)
    else:
        options = [*sorted(previews, key=lambda value: -previews[value].total), SUM]
        previews[SUM] = Preview(float(people.sum()))
    problem = _(
        "{file} repeats each unit, with a row for each value of {column}. Which rows should be used?",
        file=path.name,
        column=label,
    )
    return Question(problem, f'rows."{label}"', options, previews)


def _dimensions(table: pd.DataFrame, units: pd.Series) -> list[str]:
    """The columns that vary within most units, and have some value in nearly all of them."""
    if units.nunique() > 0.6 * len(units):
        return []
    return [
        label
        for label in table.columns[:_MOST_COLUMNS]
        if 2 <= table[label].nunique() <= max(_MOST_VALUES, len(table) // 2)
        and table[label].groupby(units).nunique().mean() >= 1.5
        and len(_common_values(table[label], units))
    ]


def _common_values(column: pd.Series, units: pd.Series) -> pd.Index:
    units = units[column.index]
    units_with_value = units.groupby(column).nunique()
    return units_with_value.index[units_with_value >= 0.7 * units.nunique()]


def _settled_value(column: pd.Series, people: pd.Series, units: pd.Series, year: int | None) -> str | None:
    values = column.unique()
    if all(map(years_in, column[people.notna()].unique())):
        of_year = [value for value in values if years_in(value) == {year}]
        return of_year[0] if len(of_year) == 1 else None
    people, units = people[column.index], units[column.index]
    common = _common_values(column, units)
    total = people[column.isin(common)].groupby(column).sum().idxmax()
    stated = people[column == total].groupby(units).sum(min_count=1)
    others = people[column != total].groupby(units).sum()
    if others.drop(index=stated.index, errors="ignore").any():  # choosing it would lose these units
        return None
    stated = stated[(stated > 0) & (others.reindex(stated.index) > 0)]
    is_part = (column != total) & units.isin(stated.index)
    if stated.empty or people[is_part].groupby([units, column]).sum().gt(stated, level=0).mean() > 0.02:
        return None
    multiple = (others[stated.index] / stated).median()
    has_parts = column[is_part & (people > 0)].nunique() > 1
    if has_parts and round(multiple) >= 1 and _agree(others[stated.index] / round(multiple), stated):
        return str(total)
    if len(values) <= 12:
        parts = people[is_part].groupby([units, column]).sum().unstack(fill_value=0)
        if any(_agree(parts[one] + parts[other], stated) for one, other in combinations(parts, 2)):
            return str(total)
    # Overlapping parts, such as single years beside age groups, hold more than the total in no fixed proportion.
    return str(total) if multiple > 1 and says(vocabulary.TOTAL, total) else None


def _agree(summed: pd.Series, stated: pd.Series) -> bool:
    return bool(np.isclose(summed, stated, rtol=0.005).mean() >= 0.9)
