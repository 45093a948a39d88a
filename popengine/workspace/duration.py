"""How long a run will take."""

from collections.abc import Iterable
from statistics import median

from popengine.methods.stacking import fitting as stacking
from popengine.region import Region, Settings
from popengine.region.settings import PAPER_STACKS
from popengine.runs.run import Run

START_S = 3.0
SECONDS_PER_MILLION_CELLS = 1.5
SECONDS_PER_VECTOR_MB = 0.5
CELLS_FIT_S = 1.0
CELLS_SEARCH_S_PER_TREE = 0.003
VECTOR_KINDS = ("buildings", "pois", "roads", "areas", "osm")
COVARIATES_PER_LAYER = 4
RECENT_RUNS = 5


def expected_seconds(region: Region, units: int, area_km2: float, validate: bool, earlier: Iterable[Run]) -> float:
    """The time at rates measured on one core, scaled by how the region's earlier runs kept to those rates.

    `earlier` is newest first. Runs of the same method say most, so the others count only when there are none.
    """
    runs = [run.record for run in earlier if run.record.region.census == region.census]
    alike = [record for record in runs if record.region.model.method == region.model.method]
    pace = [
        sum(record.seconds.values()) / _at_usual_rates(record.region, units, area_km2, record.validated)
        for record in (alike or runs)[:RECENT_RUNS]
    ]
    return START_S + median(pace or [1]) * _at_usual_rates(region, units, area_km2, validate)


def _at_usual_rates(region: Region, units: int, area_km2: float, validate: bool) -> float:
    """The whole region counts even when only a part is mapped, because the model learns from all of it."""
    model = region.model
    layers = region.used_layers().values()
    vector_mb = (
        sum(layer.path.stat().st_size for layer in layers if layer.kind in VECTOR_KINDS and layer.path.exists()) / 1e6
    )
    passes_s = SECONDS_PER_MILLION_CELLS * area_km2 / region.cell_size_m**2 * (1.5 if validate else 1)
    return 1 + SECONDS_PER_VECTOR_MB * vector_mb + passes_s + _fits_s(model, units, len(layers), validate)


def _fits_s(model: Settings, units: int, layers: int, validate: bool) -> float:
    if model.method in PAPER_STACKS:
        return stacking.expected_seconds(model, units, COVARIATES_PER_LAYER * layers, validate)
    search = model.search
    grid_s = CELLS_SEARCH_S_PER_TREE * search.trees[1] * (search.depth[1] - search.depth[0] + 1)
    fit_s = CELLS_FIT_S + {"none": 0, "grid": grid_s, "budget": search.seconds}[search.kind]
    return fit_s * (4 if validate else 1) if model.method == "cells" else 0
