"""Tables that have a column for each place and a row for each indicator, as city yearbooks do."""

import pandas as pd

from popengine.inputs.census.keys import name_stem
from popengine.inputs.census.reading.quantities import sample_numbers
from popengine.inputs.census.reading.vocabulary import says
from popengine.inputs.files.tables.headers import YEAR, numbered, tidy

_MOST_INDICATORS = 1000
_MOST_PLACES = 5000


def upright(table: pd.DataFrame, fields: pd.DataFrame) -> pd.DataFrame:
    """The table with a row for each place: turned, if its headings name more of the boundaries than its cells do.

    The rows of a turned table are numbered as its columns were.
    """
    if len(table) > _MOST_INDICATORS or len(fields) > _MOST_PLACES or table.shape[1] < 3:
        return table
    headings = pd.Series(table.columns).str.split(" / ", expand=True).fillna("")
    named = _names(headings)
    drawn = max((_names(fields[[label]]) for label in fields), key=lambda names: len(names & named), default=set())
    in_headings = len(named & drawn)
    if in_headings < max(2, len(drawn) / 2) or in_headings <= len(_names(table.iloc[:, :5]) & drawn):
        return table
    numbers = sample_numbers(table)
    counts = [label for label in numbers if not numbers[label].dropna().between(1900, 2100).all()]
    first = max(1, table.columns.get_loc(counts[0]) if counts else 1)
    indicators = [" / ".join(map(tidy, filter(None, cells))) for cells in table.iloc[:, :first].to_numpy()]
    cells = [headings.iloc[first:], pd.DataFrame(table.iloc[:, first:].to_numpy().T, index=headings.index[first:])]
    labels = numbered([*(f"#{depth + 1}" for depth in headings), *indicators])
    turned = pd.concat(cells, axis=1).astype("str").set_axis(labels, axis=1).set_axis(headings.index[first:] + 1)
    # Beside the places stand the whole area's figures for each year, and their change.
    turned = turned[[not says(f"%|^{YEAR}年?$", label) for label in table.columns[first:]]]
    turned.attrs = table.attrs
    return turned


def _names(cells: pd.DataFrame) -> set[str]:
    return {name_stem(text) for text in pd.unique(cells.to_numpy().ravel()) if any(map(str.isalpha, text))}
