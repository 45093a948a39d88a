"""What is understood of a census level's two files, before they are joined."""

from dataclasses import dataclass

import geopandas as gpd
import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.census.columns import ROLES, place_columns, population_column, stated_basis, stated_unit
from popengine.inputs.census.keys import code_key, name_stem
from popengine.inputs.census.level_files import level_boundaries, level_table
from popengine.inputs.census.rows import ask_unit, ask_which_rows, chosen_rows, people, place_labels
from popengine.inputs.files.tables import find_column
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import CensusLevel


@dataclass(frozen=True)
class Reading:
    level: CensusLevel
    """The level with every column, the unit and the basis filled in."""
    rows: pd.DataFrame
    """`id`, `name`, `parent` and `population` (NaN if not given) by row number in the file."""
    counts: pd.DataFrame
    """The further counts of `rows`."""
    features: gpd.GeoDataFrame
    """`id`, `name`, `parent` and `geometry` by feature number."""


def understand(level: CensusLevel, year: int | None, above: pd.DataFrame | None, is_finest: bool) -> CensusLevel:
    """The level with what it leaves out worked out. A coarser level may be outlines alone, with no population."""
    path = level.counts_file
    table = chosen_rows(level_table(level), level.rows, path)
    known = set() if above is None else {*above["id"].map(code_key), *above["name"].map(name_stem)}
    columns = place_columns(level, table, level_boundaries(level)[0], known)
    if level.population is None or (is_finest and not level.population):
        try:
            population = population_column(table, [columns[role] for role in ROLES], year, path)
        except Question:
            if is_finest or level.table:
                raise
            population = ""
    else:
        population = level.population and find_column(table, level.population, path, "population")
    headings = population, table.attrs.get("title", "")
    found = {
        "population": population,
        "counts": tuple(find_column(table, label, path, "counts") for label in level.counts),
        "unit": level.unit or stated_unit(*headings),
        "basis": level.basis or stated_basis(*headings),
    }
    return level.model_copy(update=columns | found)


def read_level(level: CensusLevel) -> Reading:
    """The rows and features of a level that has been through `understand`."""
    path = level.counts_file
    table = chosen_rows(level_table(level), level.rows, path)
    fields, shapes = level_boundaries(level)
    rows = place_labels(table, (level.id, level.name, level.parent), path, "id")
    if level.table:
        if not (level.id or level.name):
            problem = _("It is not clear which column of {file} names the places.", file=path.name)
            raise Question(problem, "name", table.columns)
        ask_which_rows(table, rows, level, path)
        limits.CENSUS_UNITS.enforce(len(rows), path.name)
        columns = level.boundary_id, level.boundary_name, level.boundary_parent
        features = place_labels(fields, columns, level.boundaries, "boundary_id")
        rows["parent"] = _merged_cells_filled(rows["parent"])
    else:
        features, shapes = rows.copy(), shapes[rows.index]
    rows["population"] = people(table, level.population, level, path) if level.population else 0.0
    if level.population and rows["population"].isna().all():
        raise PopEngineError(_("{file} has no counts under {column}.", file=path.name, column=level.population))
    if level.population and level.table and not level.unit:
        ask_unit(rows["population"], path, level.population)
    counts = pd.DataFrame({label: people(table, label, level, path) for label in level.counts}, index=rows.index)
    return Reading(level, rows, counts, gpd.GeoDataFrame(features, geometry=shapes))


def _merged_cells_filled(parents: pd.Series) -> pd.Series:
    """A parent that is written once, beside its first row, stands for the rows below it."""
    given = parents[parents != ""]
    return given.reindex(parents.index).ffill().fillna("") if given.is_unique else parents
