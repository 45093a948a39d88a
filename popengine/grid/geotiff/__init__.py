"""Writing a Cloud Optimized GeoTIFF tile by tile."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.windows import Window, intersect

from popengine.grid.geotiff.by_level import copy_by_level
from popengine.grid.tiles import window_of
from popengine.storage import not_written, remove, replacing

NODATA = -9999.0
EMPTY_CELLS = 20_000_000
"""Fewer than these are not worth skipping."""
BLOCK_CACHE_BYTES = 128 * 2**20

Painter = Callable[[GeoBox, NDArray[np.int32], NDArray[np.floating]], None]
"""Takes a tile, positions in it, and bands by those positions."""


@contextmanager
def writing_cog(path: Path, grid: GeoBox, bands: Sequence[str], tags: dict[str, str]) -> Iterator[Painter]:
    """Cells that are never painted are nodata. The file appears, whole, when the block ends."""
    whole = Window(0, 0, grid.width, grid.height)
    georeference = {"width": grid.width, "height": grid.height, "crs": grid.crs, "transform": grid.transform}
    layout = {"driver": "GTiff", "tiled": True, "interleave": "band", "sparse_ok": True, "dtype": "float32"}
    painted: list[tuple[Window, int]] = []

    def paint(tile: GeoBox, index: NDArray[np.int32], values: NDArray[np.floating]) -> None:
        if intersect(window := window_of(tile, grid), whole):
            picture = np.full((len(bands), tile.height * tile.width), NODATA, np.float32)
            for band, own in zip(picture, values, strict=True):
                band[index] = np.where(np.isnan(own), NODATA, own)
            seen = window.intersection(whole)
            within = Window(seen.col_off - window.col_off, seen.row_off - window.row_off, seen.width, seen.height)
            shown = picture.reshape(-1, *tile.shape)[:, *within.toslices()]
            with _writing(path):
                raster.write(shown, window=seen)
            painted.append((seen, int(np.count_nonzero(shown != NODATA))))

    with rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES), replacing(path) as partial, ExitStack() as cleaning:
        cleaning.callback(remove, scratch := partial.with_suffix(".plain"))
        with _writing(path):
            scratch.mkdir()
            raster = rasterio.open(
                plain := scratch / "grid.tif", "w", count=len(bands), nodata=NODATA, **georeference, **layout
            )
        with raster:
            raster.descriptions = tuple(bands)
            raster.update_tags(**tags)
            yield paint
        windows = [window for window, count in painted if count]
        with _writing(path):
            sparse = (
                sum(window.width * window.height for window in windows) + EMPTY_CELLS < grid.width * grid.height / 2
            )
            if sparse or len(bands) > 1:
                copy_by_level(plain, windows, partial, sparse=sparse)
            else:
                options = {"compress": "deflate", "level": 1, "resampling": "average", "bigtiff": "if_safer"}
                rasterio.shutil.copy(plain, partial, driver="COG", num_threads="all_cpus", **options)
            complete = _values_in(partial, windows) == sum(count for _window, count in painted)
        if not complete:
            raise not_written(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # GDAL's own errors have no public class.
        raise not_written(path, error) from error


def _values_in(path: Path, windows: list[Window]) -> int:
    """The file is read back because GDAL only logs a write that fails as it closes."""
    with rasterio.open(path) as raster:
        return sum(int(np.count_nonzero(raster.read(window=window) != NODATA)) for window in windows)
