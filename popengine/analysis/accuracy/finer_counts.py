"""Scoring a finished grid against finer counts, such as a survey or a register, and keeping the score with its run."""

import hashlib
from contextlib import suppress
from dataclasses import asdict, replace

import geopandas as gpd

from popengine.analysis.accuracy.comparison import Comparison, Survey
from popengine.analysis.accuracy.rival_estimates import rival_estimates
from popengine.analysis.zonal.counts import count_people, cut
from popengine.errors import PopEngineError
from popengine.evaluation.metrics import HELD_OUT
from popengine.inputs.census import count_columns, level_boundaries
from popengine.inputs.census.join import Join
from popengine.inputs.census.units import Census, finished_census, join_census, refuse_uncounted
from popengine.inputs.questions import Preview, Question
from popengine.messages import _
from popengine.region import CensusLevel, Region
from popengine.runs.run import Run
from popengine.storage import content_hash, replacing

FINER_COUNTS = "finer-counts.parquet"
"""Beside a run's own files, which never change."""
AREA_COLUMNS = ["name", "parent_name", "population", "low", "high", "geometry"]
MIN_COVERED_SHARE = 0.9
NEARLY_WHOLE = 0.95
MIN_CUT_SHARE = 0.05
"""With less of its land than this in parts of units, a file holds the census units themselves."""
DOUBTFUL_RATIO = 1.5


class DoubtfulTotalError(PopEngineError):
    """A column's total is so far from the census's that it may count something else."""


def score_finer_counts(run: Run, survey: CensusLevel, *, any_total: bool = False) -> Comparison:
    """The grid in the areas of a survey, which is read like a level of the census and may cover any part of it.

    The score is kept with the run, in place of any earlier one.
    """
    files = [(path.name, content_hash(path)) for path in (survey.boundaries, survey.table) if path]
    key = hashlib.sha256(repr((files, survey.model_dump(exclude={"boundaries", "table"}))).encode()).hexdigest()
    with suppress(PopEngineError):  # A damaged score is replaced.
        if (kept := kept_finer_counts(run)) and kept.survey and kept.survey.key == key:
            return kept
    comparison = _compare(run, survey, key, any_total)
    _keep(comparison)
    return comparison


def population_columns(survey: CensusLevel) -> tuple[dict[str, Preview], str | None]:
    """The columns that could hold the population, and the one that would be taken unasked, if any."""
    columns = count_columns(survey)
    try:
        return columns, join_census(Region(name=survey.counts_file.name, census=(survey,))).joins[0].level.population
    except PopEngineError:  # Scoring raises it again, if choosing a column does not settle it.
        return columns, None


def has_finer_counts(run: Run) -> bool:
    return (run.folder / FINER_COUNTS).exists()


def kept_finer_counts(run: Run) -> Comparison | None:
    if not has_finer_counts(run):
        return None
    path = run.folder / FINER_COUNTS
    try:
        table = gpd.read_parquet(path)
        people = table.drop(columns=AREA_COLUMNS)
        estimates = {(name, basis): people[f"{name} {basis}"].to_numpy() for name, basis in table.attrs["estimates"]}
        return Comparison(run, table[AREA_COLUMNS], estimates, Survey(**table.attrs["survey"]))
    except (OSError, ValueError, LookupError, TypeError) as error:
        message = _("{file} is damaged. Delete it, and score against the finer counts again.", file=path)
        raise PopEngineError(message) from error


def forget_finer_counts(run: Run) -> None:
    (run.folder / FINER_COUNTS).unlink(missing_ok=True)


def _keep(comparison: Comparison) -> None:
    assert comparison.survey
    table = comparison.areas.assign(**{" ".join(key): people for key, people in comparison.estimates.items()})
    table.attrs = {"estimates": list(comparison.estimates), "survey": asdict(comparison.survey)}
    with replacing(comparison.run.folder / FINER_COUNTS) as partial:
        table.to_parquet(partial)


def _compare(run: Run, survey: CensusLevel, key: str, any_total: bool) -> Comparison:
    census, join = _read(run.record.region, survey)
    areas, file = census.units.to_crs(run.record.crs), survey.counts_file.name
    counts = count_people(run, areas.geometry)
    inside = (counts.covered_share >= MIN_COVERED_SHARE).to_numpy()
    areas = areas.join(counts[["people", "low", "high"]])[inside].reset_index(drop=True)
    if not areas.population.any():
        raise PopEngineError(_("{file} counts nobody inside this grid. Check that it is for this region.", file=file))
    counted, estimated = areas.population.sum(), areas.people.sum()
    if not (any_total or estimated / DOUBTFUL_RATIO <= counted <= estimated * DOUBTFUL_RATIO):
        message = _(
            "The column {column} adds up to {counted:,.0f}, where the grid has {estimated:,.0f} people. Does it count"
            " all residents, and not households or something else?",
            column=join.level.population,
            counted=counted,
            estimated=estimated,
        )
        raise DoubtfulTotalError(message)
    units, pieces = run.shapes(), cut(run, areas.geometry.to_numpy())
    pieces = gpd.GeoDataFrame(pieces, geometry="shape", crs=units.crs)
    pieces["share"] = pieces.geometry.area / units.area.to_numpy()[pieces.unit]
    if pieces.geometry.area[pieces.share < NEARLY_WHOLE].sum() < MIN_CUT_SHARE * pieces.geometry.area.sum():
        message = _(
            "{file} has whole census units, which the grid was made to match. Upload counts of smaller areas.",
            file=file,
        )
        raise PopEngineError(message)
    largest = pieces.loc[pieces.geometry.area.groupby(pieces["area"]).idxmax()].set_index("area")
    areas["parent_name"] = largest.unit.map(units["name"])
    own = {(str(run.record.region.model.method), HELD_OUT): areas.people.to_numpy()}
    unplaced = join.having("unplaced").key.tolist()
    source = Survey(file, str(join.level.population), int((~inside).sum()), unplaced, key)
    return Comparison(run, areas[AREA_COLUMNS], own | rival_estimates(run, areas, units, pieces) | own, source)


def _read(region: Region, survey: CensusLevel) -> tuple[Census, Join]:
    """Rows with no boundary only make the test smaller, so they are left out instead of stopping it."""
    if not (survey.table or survey.duplicates):  # Each polygon has its own count, whatever it is called.
        survey = survey.model_copy(update={"duplicates": "separate"})
    joined = join_census(region.changed(census=[survey]))
    (join,) = joined.joins
    if survey.table and join.having("matched").empty:
        problem = _(
            "No row of {table} matches an area of {file}. Which of the latter's columns has the same codes or names?",
            table=survey.table.name,
            file=survey.boundaries.name,
        )
        raise Question(
            problem, "boundary_id" if join.level.id else "boundary_name", level_boundaries(survey)[0].columns
        )
    refuse_uncounted(join, _("Or delete these rows."))
    placed = replace(join, rows=join.rows.drop(join.having("unplaced").index))
    return finished_census(replace(joined, joins=(placed,))), join
