"""One population grid minus another."""

import hashlib
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from popengine.results.density import cell_at, raster_bounds
from popengine.storage import cache_folder, replacing


def difference(first: Path, second: Path) -> Path:
    """A raster of people per cell on the coarser grid's own cells, with values where both grids have one."""
    identity = repr([(path, path.stat().st_mtime_ns) for path in (first, second)])
    out = cache_folder() / "differences" / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.tif"
    if not out.exists():
        west, south, east, north = raster_bounds(first)
        fine, coarse = sorted((first, second), key=lambda p: cell_at(p, (west + east) / 2, (south + north) / 2).area_ha)
        with replacing(out) as partial:
            _subtract(fine, coarse, 1 if fine == first else -1, partial)
    return out


def _subtract(fine: Path, coarse: Path, sign: int, out: Path) -> None:
    with rasterio.open(fine) as source, rasterio.open(coarse) as target:
        cells = {name: target.profile[name] for name in ("crs", "transform", "width", "height")}
        cells |= {"nodata": np.nan, "dtype": "float32"}
        with (
            WarpedVRT(source, resampling=Resampling.sum, tolerance=0.001, **cells) as summed,
            rasterio.open(out, "w", "GTiff", count=1, tiled=True, compress="deflate", zlevel=1, **cells) as raster,
        ):
            for _block, window in raster.block_windows():
                people = target.read(1, window=window, masked=True).filled(np.nan)
                raster.write(sign * (summed.read(1, window=window) - people), 1, window=window)
            factors = [2**power for power in range(1, (max(raster.shape) // 256).bit_length())]
            raster.build_overviews(factors, Resampling.average)
