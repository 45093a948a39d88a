"""Other population grids, read on their own cells: resampling counts would change their totals."""

import errno
import filecmp
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.io import DatasetReader
from rasterio.windows import Window
from scipy import sparse

from popengine.grid.cover import Shapes
from popengine.grid.tiles import tiles, window_of
from popengine.inputs.layers import usable_references
from popengine.inputs.rasters import open_raster, read_values
from popengine.region import Region

NORTH_UP = Affine.scale(1, -1)


def clip_references(region: Region, units: gpd.GeoDataFrame, folder: Path) -> dict[str, str]:
    """Copy the cells of each reference grid that meet the units into a run's folder. Gives their paths within it."""
    if not region.references:
        return {}
    coarse = units.simplify(units.area.sum() ** 0.5 / 500, preserve_topology=False)
    outline = coarse.to_crs(4326).make_valid().union_all()
    paths = {}
    for number, (name, reference) in enumerate(usable_references(region, outline, units.population.sum()).items(), 1):
        paths[name] = f"reference-{number}.tif"
        with open_raster(reference.path) as raster:
            _clip(raster, units.geometry, folder / paths[name])
    return paths


def people_in(path: Path, areas: gpd.GeoSeries) -> NDArray[np.float64]:
    """A grid's people in each area: every cell's count times the fraction of it that the area covers."""
    people = np.zeros(len(areas))
    with rasterio.open(path) as raster:
        for window, meeting, fractions in _covered(*_on_cells(raster, areas)):
            people[meeting] += fractions @ raster.read(1, window=window, masked=True, out_dtype=float).filled(0).ravel()
    return people


def describe_reference(region: Region, name: str) -> dict[str, Any]:
    """What a reader must know to judge a comparison with a reference grid."""
    reference = region.references[name]
    label = f"{name} {reference.path.name}".casefold()
    year = re.search(r"(?<!\d)(19[7-9]\d|20[0-4]\d)(?!\d)", label)
    learnt_from = any(
        name.casefold() in f"{key} {layer.path.name}".casefold() or filecmp.cmp(layer.path, reference.path)
        for key, layer in region.layers.items()
        if layer.kind == "population" and (region.model.layers is None or key in region.model.layers)
    )
    return {
        "year": reference.year or (int(year[0]) if year else None),
        "ambient": "landscan" in label,
        "independent": not learnt_from,
    }


def _clip(raster: DatasetReader, units: gpd.GeoSeries, path: Path) -> None:
    shapes, cells = _on_cells(raster, units)
    west, south, east, north = np.nanpercentile(shapes.bounds, [0, 100], axis=0)[[0, 0, 1, 1], range(4)]
    left, right = np.clip([west, east], 0, raster.width - 1).astype(int)
    top, bottom = np.clip([-north, -south], 0, raster.height - 1).astype(int)
    width, height, transform = right + 1 - left, bottom + 1 - top, raster.transform @ Affine.translation(left, top)
    plain = path.with_suffix(".plain.tif")
    options = {"nodata": np.nan, "tiled": True, "sparse_ok": True, "bigtiff": "if_safer"}
    written = 0
    with rasterio.open(plain, "w", "GTiff", width, height, 1, raster.crs, transform, "float32", **options) as clip:
        for window, _meeting, fractions in _covered(shapes, cells, cells[top : bottom + 1, left : right + 1]):
            people = read_values(raster, 1, window)
            people[(fractions.sum(axis=0).reshape(people.shape) == 0) | (people < 0)] = np.nan
            written += np.isfinite(people).sum()
            clip.write(people, 1, window=Window(window.col_off - left, window.row_off - top, *people.shape[::-1]))
    rasterio.shutil.copy(plain, path, driver="COG", compress="deflate", resampling="average", bigtiff="if_safer")
    plain.unlink()
    if _cells_in(path) != written:  # GDAL only logs a write that fails as a file closes
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)


def _cells_in(path: Path) -> int:
    with rasterio.open(path) as raster:
        return sum(np.isfinite(raster.read(1, window=window)).sum() for _place, window in raster.block_windows(1))


def _on_cells(raster: DatasetReader, areas: gpd.GeoSeries) -> tuple[Shapes, GeoBox]:
    """The areas and the raster measured in its cells, so that it may be flipped or turned."""
    to_cells = NORTH_UP @ ~raster.transform
    moved = shapely.transform(areas.to_crs(raster.crs).to_numpy(), lambda xy: np.column_stack(to_cells @ tuple(xy.T)))
    return Shapes.of(moved), GeoBox(raster.shape, NORTH_UP, None)


def _covered(
    shapes: Shapes, cells: GeoBox, part: GeoBox | None = None
) -> Iterator[tuple[Window, NDArray[np.int64], sparse.csr_array]]:
    """Each tile that some shapes meet: its window, those shapes, and the fractions of its cells that they cover."""
    for tile in tiles(cells if part is None else part):
        if len(meeting := shapes.meeting(tile)):
            yield window_of(tile, cells), meeting, shapes.cover(tile, meeting)
