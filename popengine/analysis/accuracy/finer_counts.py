"""Scoring a finished grid against finer counts, such as a survey or a register."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd

from popengine.analysis.accuracy.comparison import Comparison
from popengine.analysis.zonal.counts import count_people, cut
from popengine.errors import PopEngineError
from popengine.evaluation.metrics import HELD_OUT, PUBLISHED, RESCALED, Estimates, Values
from popengine.evaluation.references import people_in
from popengine.inputs.census.units import Census, Joined, finished_census, join_census, refuse_uncounted
from popengine.messages import _
from popengine.region import CensusLevel, Region
from popengine.runs.run import Run

MIN_COVERED_SHARE = 0.9
SLIVER_SHARE = 0.02


def survey_comparison(run: Run, survey: CensusLevel) -> Comparison:
    """The grid in the areas of a survey, which is read like a level of the census and may cover any part of it."""
    read = _read(run.record.region, survey)
    areas = read.units.to_crs(run.record.crs)
    found = count_people(run, areas.geometry)
    inside = (found.covered_share >= MIN_COVERED_SHARE).to_numpy()
    areas, found = areas[inside].reset_index(drop=True), found[inside].reset_index(drop=True)
    file = survey.boundaries.name
    if not areas.population.any():
        raise PopEngineError(_("{file} counts nobody inside this grid. Check that it is for this region.", file=file))

    units = run.shapes()
    pieces = cut(run, areas.geometry.to_numpy())
    shapes = gpd.GeoSeries(pieces["shape"], crs=units.crs)
    pieces["share"] = shapes.area / units.area.to_numpy()[pieces.unit]
    if pieces.share.between(SLIVER_SHARE, 1 - SLIVER_SHARE).sum() < len(areas) / 10:
        raise PopEngineError(
            _(
                "{file} has whole census units, which the grid was made to match. Upload counts of smaller areas.",
                file=file,
            )
        )

    def spread(share: Values) -> Values:
        return np.bincount(pieces["area"], units.population.to_numpy()[pieces.unit] * share, len(areas)).astype(float)

    estimates: Estimates = {(run.record.region.model.method, HELD_OUT): found.people.to_numpy()}
    estimates.setdefault(("area", HELD_OUT), spread(pieces.share.to_numpy()))
    for name, path in run.references.items():
        whole = people_in(path, units.geometry)[pieces.unit]
        share = np.divide(people_in(path, shapes), whole, out=pieces.share.to_numpy(copy=True), where=whole > 0)
        estimates[name, RESCALED], estimates[name, PUBLISHED] = spread(share), people_in(path, areas.geometry)
    return Comparison(
        run, areas, estimates, _setting(file, areas.population, found, int((~inside).sum())) + read.decisions
    )


def _read(region: Region, survey: CensusLevel) -> Census:
    """Rows with no boundary only make the test smaller, so they are left out instead of stopping it."""
    joined = join_census(region.changed(census=[survey]))
    (join,) = joined.joins
    refuse_uncounted(join, _("Or delete these rows."))
    unplaced = join.having("unplaced")
    notes = [
        _("No boundary for row {row}: {unit}, {people} people.", row=row, unit=key, people=f"{people:,.0f}")
        for row, key, people in unplaced[["key", "population"]].itertuples()
    ]
    placed = replace(join, rows=join.rows.drop(unplaced.index))
    return finished_census(Joined((placed,), joined.every, (*joined.notes, *notes)))


def _setting(file: str, counted: pd.Series, found: pd.DataFrame, left_out: int) -> tuple[str, ...]:
    sentences = [
        _(
            "The finished grid was summed over {count:,} areas of {file}. It has {estimated:,.0f} people in them, and"
            " the file counts {counted:,.0f}. A different year or way of counting adds to the errors.",
            count=len(counted),
            file=file,
            estimated=found.people.sum(),
            counted=counted.sum(),
        )
    ]
    if left_out:
        sentences.append(_("Areas left out because they reach outside the grid: {count:,}.", count=left_out))
    if found.low.notna().all():
        within = counted.between(found.low.round(), found.high.round()).mean()
        sentences.append(_("{share:.0%} of the counts lie within the grid's 80% interval.", share=within))
    return tuple(sentences)
