"""What the baselines and reference grids estimate for areas smaller than the census units."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import geopandas as gpd
import numpy as np
from scipy import sparse

from popengine.covariates.cells import Cells
from popengine.errors import PopEngineError
from popengine.evaluation.metrics import EVEN_SPREAD, HELD_OUT, PUBLISHED, RESCALED, Estimates, Values
from popengine.evaluation.references import people_in
from popengine.grid.coverage import Shapes
from popengine.grid.tiles import tiles_meeting
from popengine.messages import N_
from popengine.methods import METHODS
from popengine.methods.interface import Counts, Model
from popengine.progress import report_progress
from popengine.region import Settings
from popengine.runs.covariates import study_of
from popengine.runs.run import Run


def rival_estimates(run: Run, areas: gpd.GeoDataFrame, units: gpd.GeoDataFrame, pieces: gpd.GeoDataFrame) -> Estimates:
    """Each baseline's and reference grid's people in the areas, when it shares out the same census."""

    def shared(in_units: Values, in_pieces: Values) -> Values:
        whole = in_units[pieces.unit]
        share = np.divide(in_pieces, whole, out=pieces.share.to_numpy(copy=True), where=whole > 0)
        return np.bincount(pieces["area"], units.population.to_numpy()[pieces.unit] * share, len(areas)).astype(float)

    estimates: Estimates = {}
    with suppress(PopEngineError):  # The layers have changed since the run, and these baselines need them.
        for name, weights in _baseline_weights(run, units, pieces).items():
            estimates[name, HELD_OUT] = shared(*np.split(weights, [len(units)]))
    estimates[EVEN_SPREAD] = shared(units.area.to_numpy(), pieces.geometry.area.to_numpy())
    for name, path in run.references.items():
        estimates[name, RESCALED] = shared(people_in(path, units.geometry), people_in(path, pieces.geometry))
        estimates[name, PUBLISHED] = people_in(path, areas.geometry)
    return estimates


def _baseline_weights(run: Run, units: gpd.GeoDataFrame, pieces: gpd.GeoDataFrame) -> dict[str, Values]:
    """Each baseline's weight in every unit that has a piece, and then in every piece."""
    study, seed = study_of(run), run.record.region.model.seed
    of_counted_units = tiles_meeting(study.grid, units.geometry.iloc[np.unique(pieces.unit)])
    study = replace(study, tiles=of_counted_units, on_tile=partial(report_progress, N_("Measuring the layers")))
    counts = Counts(sparse.eye_array(len(units), format="csr"), units.population.to_numpy(), np.ones(len(units), bool))
    names = [name for name, method in METHODS.items() if method.as_baseline]
    models = [METHODS[name].load()(study, Settings(method=name, seed=seed)).fit(counts) for name in names]
    return dict(zip(names, study.total(_weights_in, models, Shapes.of(pieces.geometry)).T, strict=True))


def _weights_in(cells: Cells, models: list[Model], pieces: Shapes) -> Values:
    weights, near = np.column_stack([model.weights(cells) for model in models]), pieces.meeting(cells.tile)
    in_pieces = np.zeros((len(pieces.bounds), len(models)))
    in_pieces[near] = pieces.cover(cells.tile, near)[:, cells.index] @ weights
    return np.vstack([cells.overlap @ weights, in_pieces])
