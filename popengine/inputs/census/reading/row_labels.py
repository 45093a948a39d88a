"""The code, name and parent of each row and feature, once their columns are known."""

from pathlib import Path

import pandas as pd

from popengine.inputs.census.joining.matching import match
from popengine.inputs.census.key_forms import path_parents, without_code
from popengine.inputs.census.keys import clean_code, filled
from popengine.inputs.census.reading.sides import CUT_OFF_CODE, Side, key_cells
from popengine.inputs.files.tables.headers import tidy
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.region.census import JOINED


def labels_of_level(level: CensusLevel, table: pd.DataFrame, fields: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `id`, `name` and `parent` of the rows, and of the features."""
    rows = _place_labels(table, (level.id, level.name, level.parent), level.counts_file, "id")
    if not level.table:
        return rows, rows.copy()
    if not (level.id or level.name):
        problem = _("It is not clear which column of {file} names the places.", file=level.table.name)
        raise Question(problem, "name", table.columns)
    if level.name and level.name != level.parent:  # a parent's own row may name it in the parents' column alone
        rows["name"] = rows["name"].mask(rows["name"] == "", rows["parent"])
    rows["parent"] = filled_down(rows["parent"])
    columns = level.boundary_id, level.boundary_name, level.boundary_parent
    return rows, _place_labels(fields, columns, level.boundaries, "boundary_id")


def _place_labels(frame: pd.DataFrame, columns: tuple[str | None, ...], path: Path, key: str) -> pd.DataFrame:
    """The `id`, `name` and `parent` of each row, from those three columns. `key` is the id's in the region file."""
    ids, names, parents = (key_cells(frame, label) for label in columns)
    for row, code in ids[ids.str.fullmatch(CUT_OFF_CODE)].items():
        problem = _(
            "Row {row} of {file} has the code {code}: a spreadsheet has cut off its last digits. Export the file "
            "again with the codes formatted as text, or use no code column and match by name.",
            row=row,
            file=path.name,
            code=code,
        )
        raise Question(problem, key, [""])
    if columns[2] and columns[2] == columns[1]:
        parents = path_parents(names)
    if columns[0] and columns[0] == columns[1]:
        names = names.map(without_code)
        ids = ids.str.extract(r"(\w*\d[\d.]*)(?:[)\]]$|[\s:\-–]|[^\x00-\x7f])", expand=False).fillna(ids)
    return pd.DataFrame(
        {"id": ids.map(clean_code), "name": names.map(filled).map(tidy), "parent": parents.map(clean_code)}, dtype="str"
    )


def ancestor_columns(frame: pd.DataFrame, name: str | None, parent: str | None) -> list[str]:
    """The parent column, after the columns of still coarser places, which each parent lies in one of."""
    if not parent or parent == name:
        return []
    side = Side(frame, {})
    parents = len(side.distinct(parent))
    coarser = [
        label
        for label in side.name_columns
        if label not in (name, parent)
        and 1 < len(side.distinct(label)) < parents
        and len(frame[[label, parent]].drop_duplicates()) <= 1.2 * frame[parent].nunique()
    ]
    return [*sorted(coarser, key=lambda label: len(side.distinct(label))), parent]


def filled_down(parents: pd.Series) -> pd.Series:
    """A parent that is written once, beside its first row, stands for the rows below it."""
    given = parents[parents != ""]
    return given.reindex(parents.index).ffill().fillna("") if given.is_unique else parents


def unit_numbers(rows: pd.DataFrame, *more: pd.Series) -> pd.Series:
    return rows.groupby([rows["id"], rows["name"], rows["parent"], *more], sort=False).ngroup()


def placed_rows(rows: pd.DataFrame, features: pd.DataFrame) -> pd.Index:
    """The rows that a preview sums: those with a boundary, so that no subtotal is counted, or else all."""
    units = unit_numbers(rows)
    places = features.drop_duplicates()
    found = match(rows[~units.duplicated()], places)
    return rows.index[units.isin(units[list(found)])] if 2 * len(found) > len(places) else rows.index


def key_labels(level: CensusLevel) -> list[str]:
    return [label for key in (level.id, level.name, level.parent) if key for label in (key, *key.split(JOINED))]
