"""A census level's rows and features, with every choice of how to read them made or asked."""

from contextlib import suppress
from dataclasses import dataclass

import geopandas as gpd
import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.census.joining.matching import match
from popengine.inputs.census.keys import parent_key
from popengine.inputs.census.level_files import level_boundaries, level_table
from popengine.inputs.census.reading.dimensions import (
    chosen_rows,
    dimension_question,
    open_dimension,
    settled_dimensions,
)
from popengine.inputs.census.reading.key_columns import JOINED, ancestor_columns, key_columns, place_labels
from popengine.inputs.census.reading.population import rank_columns
from popengine.inputs.census.reading.quantities import (
    declared_unit,
    further_counts,
    has_undeclared_unit,
    population_of,
    preview,
    unit_question,
)
from popengine.inputs.census.reading.vocabulary import stated_basis, years_in
from popengine.inputs.files.tables import find_column
from popengine.inputs.questions import Question, some_of
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.region.census import SUM

_MOST_SHEETS_TRIED = 20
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
    level = _with_sheet(level, fields, year)
    whole = level_table(level)
    table = chosen_rows(whole, level.rows, path)
    level = level.model_copy(update=key_columns(level, table, fields, known, notes))
    rows, features = _labels(level, table, fields)
    if level.table and not level.duplicates:
        level = _with_rows(level, table, rows, features, year)
        table = chosen_rows(whole, level.rows, path)
        rows = rows.loc[table.index]
    level = _with_population(level, table, rows, features, year, is_finest)
    if year and (years := years_in(level.population or "")) and year not in years:
        notes.append(
            _("The census year is {year}, but the counts are those under {column}.", year=year, column=level.population)
        )
    rows["population"] = population_of(table, level)
    rows["cell"] = table[level.population] if level.population else ""
    if level.table and not level.unit and has_undeclared_unit(rows["population"]):
        problem = _(
            "The counts under {column} in {file} have decimals. How many people does 1 stand for?",
            column=level.population,
            file=path.name,
        )
        raise unit_question(problem, rows["population"][_placed(rows, features)].sum())
    counts = further_counts(table, rows["population"], level, notes)
    if SUM in level.rows.values():
        rows, counts = _added_up(rows, counts)
    limits.CENSUS_UNITS.enforce(len(rows), path.name)
    if level.rows:
        choice = some_of(f"{column} = {value}" for column, value in level.rows.items())
        notes.append(_("Only the rows with {choice} were used.", choice=choice))
    row_ancestors = table.loc[rows.index, ancestor_columns(table, level.name, level.parent)].apply(_filled_down)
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


def _with_sheet(level: CensusLevel, fields: pd.DataFrame, year: int | None) -> CensusLevel:
    """Of several sheets, the one named for the year, or the only one whose rows are the boundaries'."""
    try:
        level_table(level)
        return level
    except Question as question:
        if question.key != "sheet" or level.sheet:
            raise
        dated = [sheet for sheet in question.options if years_in(sheet)]
        of_year = [sheet for sheet in dated if years_in(sheet) == {year}]
        if len(of_year) == 1 < len(dated) and _matched_rows(
            chosen := level.model_copy(update={"sheet": of_year[0]}), fields
        ):
            return chosen
        if len(question.options) > _MOST_SHEETS_TRIED:
            raise
        matched = {
            sheet: _matched_rows(level.model_copy(update={"sheet": sheet}), fields) for sheet in question.options
        }
        best, second, *_others = ranked = sorted(matched, key=matched.__getitem__, reverse=True)
        if matched[best] > 4 * matched[second] and (not matched[second] or matched[best] > 0.9 * len(fields)):
            return level.model_copy(update={"sheet": best})
        raise Question(question.text, question.key, ranked) from None


def _matched_rows(level: CensusLevel, fields: pd.DataFrame) -> int:
    with suppress(PopEngineError):
        table = level_table(level)
        rows, features = _labels(level.model_copy(update=key_columns(level, table, fields, set(), [])), table, fields)
        return len(match(rows.drop_duplicates(), features.drop_duplicates()))
    return 0


def _labels(level: CensusLevel, table: pd.DataFrame, fields: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `id`, `name` and `parent` of the rows, and of the features."""
    rows = place_labels(table, (level.id, level.name, level.parent), level.counts_file, "id")
    if not level.table:
        return rows, rows.copy()
    if not (level.id or level.name):
        problem = _("It is not clear which column of {file} names the places.", file=level.table.name)
        raise Question(problem, "name", table.columns)
    if level.name and level.name != level.parent:  # a parent's own row may name it in the parents' column alone
        rows["name"] = rows["name"].mask(rows["name"] == "", rows["parent"])
    rows["parent"] = _filled_down(rows["parent"])
    columns = level.boundary_id, level.boundary_name, level.boundary_parent
    return rows, place_labels(fields, columns, level.boundaries, "boundary_id")


def _filled_down(parents: pd.Series) -> pd.Series:
    """A parent that is written once, beside its first row, stands for the rows below it."""
    given = parents[parents != ""]
    return given.reindex(parents.index).ffill().fillna("") if given.is_unique else parents


def _unit_numbers(rows: pd.DataFrame, *more: pd.Series) -> pd.Series:
    return rows.groupby([rows["id"], rows["name"], rows["parent"], *more], sort=False).ngroup()


def _placed(rows: pd.DataFrame, features: pd.DataFrame) -> pd.Index:
    """The rows that a preview sums: those with a boundary, so that no subtotal is counted, or else all."""
    units = _unit_numbers(rows)
    places = features.drop_duplicates()
    found = match(rows[~units.duplicated()], places)
    return rows.index[units.isin(units[list(found)])] if 2 * len(found) > len(places) else rows.index


def _key_labels(level: CensusLevel) -> list[str]:
    return [label for key in (level.id, level.name, level.parent) if key for label in (key, *key.split(JOINED))]


def _with_rows(
    level: CensusLevel, table: pd.DataFrame, rows: pd.DataFrame, features: pd.DataFrame, year: int | None
) -> CensusLevel:
    """The level with one row for each unit, where the table has one for each year, sex or the like."""
    path = level.counts_file
    summed = [table[find_column(table, label, path)] for label, value in level.rows.items() if value == SUM]
    units = _unit_numbers(rows, *summed)
    if units.nunique() > 0.6 * len(units):
        return level
    if level.population:
        measures = [find_column(table, level.population, path, "population")]
    else:
        measures = rank_columns(table, _key_labels(level), year, is_census_table=True).labels
    if not measures:
        return level
    settled = settled_dimensions(table, units, measures[0], year, path)
    table = chosen_rows(table, settled, path)
    if label := open_dimension(table, units, measures[0]):
        placed = table.loc[_placed(rows.loc[table.index], features)]
        raise dimension_question(placed, label, measures[0], path)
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
        population = level.population and find_column(table, level.population, path, "population")
    elif (ranking := rank_columns(table, _key_labels(level), year, bool(level.table))).is_settled:
        population = ranking.labels[0]
    elif is_finest or level.table:
        placed = table.loc[_placed(rows, features)] if level.table else table
        previews = {label: preview(placed, label) for label in ranking.labels[:_MOST_PREVIEWS]}
        problem = _("It is not clear which column of {file} holds the population.", file=path.name)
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
    units = _unit_numbers(rows)
    is_first = ~units.duplicated()
    people = rows["population"].groupby(units).transform("sum", min_count=1)
    counts = counts.groupby(units).transform("sum", min_count=1) if len(counts.columns) else counts
    return rows.assign(population=people)[is_first], counts[is_first]
