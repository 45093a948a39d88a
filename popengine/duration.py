"""How long a run will take."""

from collections.abc import Iterable
from statistics import median

from popengine.methods import stacking
from popengine.region import Region
from popengine.region.settings import PAPER_STACKS
from popengine.results.run import Run

START_S = 4.0
SECONDS_PER_MILLION_CELLS = {"cells": 3.0, "popse": 3.0, "yuxi": 3.0, "forest": 3.0, "area": 1.5}
SECONDS_PER_VECTOR_MB = 0.5
FIT_S = {"cells": 2.0, "forest": 0.3}
VECTOR_KINDS = ("buildings", "pois", "roads", "areas", "osm")
COVARIATES_PER_LAYER = 4
RECENT_RUNS = 5


def expected_seconds(region: Region, units: int, area_km2: float, validate: bool, earlier: Iterable[Run]) -> float:
    """The time at rates measured on two cores, scaled by how the region's earlier runs kept to those rates.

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
    layers = [layer for name, layer in region.layers.items() if model.layers is None or name in model.layers]
    vector_mb = (
        sum(layer.path.stat().st_size for layer in layers if layer.kind in VECTOR_KINDS and layer.path.exists()) / 1e6
    )
    cells_s = SECONDS_PER_MILLION_CELLS[model.method] * area_km2 / region.cell_size_m**2
    fits_s = FIT_S.get(model.method, 0) * (4 if validate else 1)
    if model.method in PAPER_STACKS:
        fits_s = stacking.expected_seconds(model, units, COVARIATES_PER_LAYER * len(layers), validate)
    return 1 + SECONDS_PER_VECTOR_MB * vector_mb + cells_s * (2 if validate else 1) + fits_s
