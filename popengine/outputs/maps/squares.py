"""A table of squares as a raster, which a map can draw however many there are."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.cache import cached_file, entry
from popengine.errors import PopEngineError
from popengine.grid.geotiff import writing_cog
from popengine.grid.tiles import TILE_CELLS
from popengine.messages import _
from popengine.runs.run import Run

MAX_SQUARES_ACROSS = 200_000
"""Along a side of the rectangle around them."""


def squares_raster(run: Run, squares: NDArray[np.float64], side_m: float) -> Path:
    """From rows of x, y and a value, where x and y are a square's centre in the run's CRS."""
    squares = squares[np.isfinite(squares).all(axis=1)]
    if not (len(squares) and side_m > 0 and np.ptp(squares[:, :2], axis=0).max() / side_m <= MAX_SQUARES_ACROSS):
        raise PopEngineError(
            _("These squares cannot be drawn: they have no values, or are too small for their spread.")
        )
    folder = entry(hashlib.sha256(squares.tobytes()).hexdigest(), side_m, run.record.crs, source=run.folder)
    return cached_file(folder / "squares.tif", partial(_write, squares, side_m, run.record.crs))


def _write(squares: NDArray[np.float64], side_m: float, crs: str, path: Path) -> None:
    x, y, values = squares.T
    transform = Affine(side_m, 0, x.min() - side_m / 2, 0, -side_m, y.max() + side_m / 2)
    cols, rows = np.floor(~transform @ (x, y)).astype(np.int32)
    grid = GeoBox((int(rows.max()) + 1, int(cols.max()) + 1), transform, crs)
    with writing_cog(path, grid, ["value"], {}) as paint:
        for (down, across), own in pd.Series(values).groupby([rows // TILE_CELLS, cols // TILE_CELLS]).indices.items():
            tile = GeoBox(
                (TILE_CELLS,) * 2, transform @ Affine.translation(across * TILE_CELLS, down * TILE_CELLS), crs
            )
            paint(tile, rows[own] % TILE_CELLS * TILE_CELLS + cols[own] % TILE_CELLS, values[None, own])
