"""Writing a Cloud Optimized GeoTIFF tile by tile."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.enums import Resampling
from rasterio.windows import Window, intersect

from popengine.grid.tiles import window_of
from popengine.storage import not_written, replacing

NODATA = -9999.0
BLOCK = 512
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
    layout = {"driver": "GTiff", "tiled": True, "sparse_ok": True, "dtype": "float32", "nodata": NODATA}
    painted: list[tuple[Window, int]] = []

    def paint(tile: GeoBox, index: NDArray[np.int32], values: NDArray[np.floating]) -> None:
        if intersect(window := window_of(tile, grid), whole):
            picture = np.full((len(bands), tile.height * tile.width), NODATA, np.float32)
            picture[:, index] = np.where(np.isnan(values), NODATA, values)
            seen = window.intersection(whole)
            within = Window(seen.col_off - window.col_off, seen.row_off - window.row_off, seen.width, seen.height)
            shown = picture.reshape(-1, *tile.shape)[:, *within.toslices()]
            with _writing(path):
                raster.write(shown, window=seen)
            painted.append((seen, int(np.count_nonzero(shown != NODATA))))

    with rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES), replacing(path) as partial:
        plain = partial.with_suffix(".plain.tif")
        scratch = [plain]
        try:
            with _writing(path):
                raster = rasterio.open(plain, "w", count=len(bands), **georeference, **layout)
            with raster:
                raster.descriptions = tuple(bands)
                raster.update_tags(**tags)
                yield paint
            options = {"compress": "deflate", "level": 1, "resampling": "average", "bigtiff": "if_safer"}
            with _writing(path):
                windows = [window for window, count in painted if count]
                if sum(window.width * window.height for window in windows) + EMPTY_CELLS < grid.width * grid.height / 2:
                    _add_overviews(scratch, windows)
                    options["sparse_ok"] = True
                rasterio.shutil.copy(plain, partial, driver="COG", num_threads="all_cpus", **options)
                complete = _values_in(partial, windows) == sum(count for _window, count in painted)
        finally:
            for file in scratch:
                file.unlink(missing_ok=True)
        if not complete:
            raise not_written(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # GDAL's own errors have no public class.
        raise not_written(path, error) from error


def _add_overviews(levels: list[Path], windows: list[Window]) -> None:
    """Average only the blocks that have values, where GDAL would work through all the sea between two islands.

    Each level is appended to `levels`, as the .ovr file of the one before.
    """
    while True:
        with rasterio.open(levels[-1]) as finer:
            if max(finer.shape) <= BLOCK:
                return
            size = {"width": math.ceil(finer.width / 2), "height": math.ceil(finer.height / 2)}
            profile = {**finer.profile, **size, "transform": finer.transform @ Affine.scale(2), "sparse_ok": True}
            levels.append(levels[-1].with_name(f"{levels[-1].name}.ovr"))
            blocks = {block for window in windows for block in product(*map(_halved_blocks, window.toranges()))}
            with rasterio.open(levels[-1], "w", **profile) as coarser:
                windows = [Window(col * BLOCK, row * BLOCK, BLOCK, BLOCK).crop(*coarser.shape) for row, col in blocks]
                for window in windows:
                    source = Window(*np.multiply(window.flatten(), 2)).crop(*finer.shape)
                    shape = (window.height, window.width)
                    coarser.write(
                        finer.read(window=source, out_shape=shape, resampling=Resampling.average), window=window
                    )


def _halved_blocks(span: tuple[int, int]) -> range:
    """The blocks of the next overview that some rows or columns fall in."""
    return range(span[0] // (2 * BLOCK), (span[1] - 1) // (2 * BLOCK) + 1)


def _values_in(path: Path, windows: list[Window]) -> int:
    """The file is read back because GDAL only logs a write that fails as it closes."""
    with rasterio.open(path) as raster:
        return sum(int(np.count_nonzero(raster.read(window=window) != NODATA)) for window in windows)
