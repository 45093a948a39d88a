"""PROJ's transformers, which take longer to make than to use."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Transformer

from popengine.inputs.files.longitudes import Bounds


@lru_cache(maxsize=64)
def transformer(source: CRS | str, target: CRS | str, *, past_180: bool = False) -> Transformer:
    """With x first. `past_180` lets longitudes run on, where they would jump to the other side."""
    return Transformer.from_crs(source, target, always_xy=True, force_over=past_180)


def reprojected(xy: NDArray[np.float64], source: CRS | str, target: CRS | str) -> NDArray[np.float64]:
    """Points, a row each, in another CRS."""
    return np.column_stack(transformer(source, target).transform(*xy.T))


def bounds_in(bounds: Bounds, source: CRS | str, target: CRS | str) -> Bounds:
    """The box around a box in another CRS. Across the 180th meridian, its east is past 180."""
    west, south, east, north = transformer(source, target).transform_bounds(*bounds)
    return west, south, east + 360 if east < west else east, north
