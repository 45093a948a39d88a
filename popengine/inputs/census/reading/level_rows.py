"""A census level's rows and features, with every choice of how to read them made or asked."""

from dataclasses import dataclass

import geopandas as gpd
import pandas as pd

from popengine.inputs import limits
from popengine.inputs.census.keys import parent_key
from popengine.inputs.census.level_files import level_boundaries, level_table
from popengine.inputs.census.reading.dimensions import (
    chosen_rows,
    dimension_question,
    open_dimension,
    settled_dimensions,
)
from popengine.inputs.census.reading.key_columns import key_columns
from popengine.inputs.census.reading.population import rank_columns
from popengine.inputs.census.reading.quantities import (
    declared_unit,
    further_counts,
    has_undeclared_unit,
    population_of,
    preview,
    summed_columns,
    unit_question,
)
from popengine.inputs.census.reading.row_labels import (
    ancestor_columns,
    filled_down,
    key_labels,
    labels_of_level,
    placed_rows,
    unit_numbers,
)
from popengine.inputs.census.reading.sheets import with_sheet
from popengine.inputs.census.reading.vocabulary import stated_basis, years_in
from popengine.inputs.files.tables import find_column
from popengine.inputs.questions import Question, some_of
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.region.census import SUM

_MOST_PREVIEWS = 200


@dataclass(frozen=True)
class LevelRows:
    level: CensusLevel
    """The level with every column, the rows, the unit and the basis filled in."""
    rows: pd.DataFrame
    """`id`, `name`, `parent`, `population` (NaN if not given) and its `cell` as written, by row number in the file."""
    counts: pd.DataFrame
    """The further counts of `rows`."""
    features: gpd.GeoDataFrame
    """`id`, `name`, `parent` and `geometry` by feature number."""
    row_ancestors: pd.DataFrame
    """The columns that name the places which `rows` lie in, coarsest first."""
    feature_ancestors: pd.DataFrame
    other_rows: int
    """How many rows of the file are for another year, sex or the like, or were added to one of `rows`."""
    notes: tuple[str, ...]


def read_level(level: CensusLevel, year: int | None, above: pd.DataFrame | None, is_finest: bool) -> LevelRows:
    """Read a level below the units `above`. One that is not the finest may be outlines alone, with no population."""
    path, notes = level.counts_file, list[str]()
    fields, shapes = level_boundaries(level)
    known = set() if above is None else {*above["id"].map(parent_key), *above["name"].map(parent_key)}
    level = with_sheet(level, fields, year)
    whole = level_table(level)
    table = chosen_rows(whole, level.rows, path)
    level = level.model_copy(update=key_columns(level, table, fields, known, notes))
    rows, features = labels_of_level(level, table, fields)
    if level.table and not level.duplicates:
        level = _with_rows(level, table, rows, features, year)
        table = chosen_rows(whole, level.rows, path)
        rows = rows.loc[table.index]
    level = _with_population(level, table, rows, features, year, is_finest)
    if year and (years := years_in(level.population or "")) and year not in years:
        notes.append(
            _("The census year is {year}, but the counts are those under {column}.", year=year, column=level.population)
        )
    rows["population"], rows["cell"] = population_of(table, level)
    if level.table and not level.unit and has_undeclared_unit(rows["population"]):
        problem = _(
            "The counts under {column} in {file} have decimals. How many people does 1 stand for?",
            column=level.population,
            file=path.name,
        )
        raise unit_question(problem, rows["population"][placed_rows(rows, features)].sum())
    counts = further_counts(table, rows["population"], level, notes)
    if SUM in level.rows.values():
        rows, counts = _added_up(rows, counts)
    limits.CENSUS_UNITS.enforce(len(rows), path.name)
    if level.rows:
        choice = some_of(f"{column} = {value}" for column, value in level.rows.items())
        notes.append(_("Only the rows with {choice} were used.", choice=choice))
    row_ancestors = table.loc[rows.index, ancestor_columns(table, level.name, level.parent)].apply(filled_down)
    if level.parent and level.parent == level.name:
        row_ancestors = rows[["parent"]]
    if level.table:
        feature_ancestors = fields[ancestor_columns(fields, level.boundary_name, level.boundary_parent)]
    else:
        features, feature_ancestors = features.loc[rows.index], fields[[]]
    features = gpd.GeoDataFrame(features, geometry=shapes[features.index])
    return LevelRows(
        level, rows, counts, features, row_ancestors, feature_ancestors, len(whole) - len(rows), tuple(notes)
    )


def _with_rows(
    level: CensusLevel, table: pd.DataFrame, rows: pd.DataFrame, features: pd.DataFrame, year: int | None
) -> CensusLevel:
    """The level with one row for each unit, where the table has one for each year, sex or the like."""
    path = level.counts_file
    summed = [table[find_column(table, label, path)] for label, value in level.rows.items() if value == SUM]
    units = unit_numbers(rows, *summed)
    if units.nunique() > 0.6 * len(units):
        return level
    labels = (
        [level.population]
        if level.population
        else rank_columns(table, key_labels(level), year, is_census_table=True).labels
    )
    if not labels:
        return level
    measure = summed_columns(table, labels[0], path)[0]
    settled = settled_dimensions(table, units, measure, year, path)
    table = chosen_rows(table, settled, path)
    if label := open_dimension(table, units, measure):
        placed = table.loc[placed_rows(rows.loc[table.index], features)]
        raise dimension_question(placed, label, measure, path)
    return level.model_copy(update={"rows": level.rows | settled})


def _with_population(
    level: CensusLevel,
    table: pd.DataFrame,
    rows: pd.DataFrame,
    features: pd.DataFrame,
    year: int | None,
    is_finest: bool,
) -> CensusLevel:
    """The level with its columns of counts, their unit and their basis."""
    path = level.counts_file
    if level.population or (level.population == "" and not is_finest):
        population = level.population
        if population and len(columns := summed_columns(table, population, path)) == 1:
            population = columns[0]
    elif (ranking := rank_columns(table, key_labels(level), year, bool(level.table))).is_settled:
        population = ranking.labels[0]
    elif is_finest or level.table:
        placed = table.loc[placed_rows(rows, features)] if level.table else table
        previews = {label: preview(placed, label) for label in ranking.labels[:_MOST_PREVIEWS]}
        problem = _("It is not clear which column of {file} holds the population.", file=path.name)
        if len(ranking.labels) == 1:
            problem = _(
                "Neither the labels nor the values of {file} show that it counts people. Does it?", file=path.name
            )
        raise Question(problem, "population", ranking.labels or table.columns, previews)
    else:
        population = ""
    return level.model_copy(
        update={
            "population": population,
            "counts": tuple(dict.fromkeys(find_column(table, label, path, "counts") for label in level.counts)),
            "unit": level.unit or declared_unit(table, population),
            "basis": level.basis or stated_basis(population, table.attrs.get("title", "")),
        }
    )


def _added_up(rows: pd.DataFrame, counts: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each unit. It has no count if one of its rows has none."""
    units = unit_numbers(rows)
    is_first = ~units.duplicated()
    people = rows["population"].groupby(units).transform("sum", skipna=False)
    cells = rows["cell"].where(rows["population"].isna()).groupby(units).transform("first").fillna(rows["cell"])
    counts = counts.groupby(units).transform("sum", min_count=1) if len(counts.columns) else counts
    return rows.assign(population=people, cell=cells)[is_first], counts[is_first]
