"""Raster layers and reference grids, with missing values as NaN."""

from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.io import DatasetReader
from rasterio.windows import Window


def open_raster(path: Path) -> DatasetReader:
    """A georeferenced raster, to be used in a `with` block."""
    return rasterio.open(path)


def read_values(
    raster: DatasetReader, band: int, window: Window, shape: tuple[int, int] | None = None
) -> NDArray[np.float32]:
    """A window of a band, optionally thinned to `shape`. Nodata, declared or not, is NaN."""
    return raster.read(band, window=window, out_shape=shape, masked=True, out_dtype="float32").filled(np.nan)
