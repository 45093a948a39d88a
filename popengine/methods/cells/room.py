"""Where people can be placed at all."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from popengine.covariates.cells import Cells
from popengine.covariates.covariate import Covariate

NEARBY_CELLS = 5


def room(cells: Cells) -> NDArray[np.float64]:
    """The habitable share of each cell, but 0 where land cover is known and nothing nearby marks people's presence.

    Unit totals cannot teach that open sea or a mountain holds nobody rather than a few, and it is often not marked.
    """
    covers = {found.layer for found in cells.covariates if found.role == "built"}
    if not covers:
        return cells.habitable.astype(np.float64)
    classes = [found.name for found in cells.covariates if found.layer in covers and found.part and not found.radius_m]
    known = sum(map(cells.column, classes), np.zeros(len(cells), np.float32)) > 0.5
    nearby = np.logical_or.reduce([cells.column(name) > 0 for name in signs(cells.covariates, cells.tile.transform.a)])
    return np.where(known & ~nearby, 0.0, cells.habitable).astype(np.float64)


def signs(covariates: Iterable[Covariate], cell_size_m: float) -> list[str]:
    """The covariates that mark presence in a cell or near it."""
    radii_m = (0, round(NEARBY_CELLS * cell_size_m))
    return [found.name for found in covariates if found.presence and not found.part and found.radius_m in radii_m]


def has_building(cells: Cells, layers: Sequence[str]) -> NDArray[np.bool_]:
    return sum((np.diff(cells.building_types(layer).indptr) for layer in layers), np.zeros(len(cells))) > 0
