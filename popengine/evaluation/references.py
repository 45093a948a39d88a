"""Other population grids, read on their own cells: resampling counts would change their totals."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.io import DatasetReader
from rasterio.windows import Window
from scipy import sparse

from popengine.grid.coverage import NORTH_UP, Shapes
from popengine.grid.geotiff import writing_cog
from popengine.grid.tiles import tiles_meeting, window_of
from popengine.inputs.files.file_names import year_in
from popengine.inputs.files.polygons import polygons_in
from popengine.inputs.files.rasters import geobox_of, open_raster, pixel_coordinates, read_values
from popengine.inputs.layers.usable import usable_references
from popengine.region import Region


def clip_references(region: Region, units: gpd.GeoDataFrame, folder: Path) -> dict[str, str]:
    """Copy the cells of each reference grid that meet the units into a run's folder. Gives their paths within it."""
    if not region.references:
        return {}
    coarse = units.simplify(units.area.sum() ** 0.5 / 500, preserve_topology=False)
    outline = polygons_in(coarse, 4326).union_all()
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


def describe_reference(region: Region, name: str) -> dict[str, int | bool | None]:
    """What a reader must know to judge a comparison with a reference grid."""
    reference = region.references[name]
    label = f"{name} {reference.path.name}".casefold()
    learnt_from = any(
        name.casefold() in f"{key} {layer.path.name}".casefold() or filecmp.cmp(layer.path, reference.path)
        for key, layer in region.used_layers().items()
        if layer.kind == "population"
    )
    return {
        "year": reference.year or year_in(label),
        "ambient": "landscan" in label,
        "independent": not learnt_from,
    }


def _clip(raster: DatasetReader, units: gpd.GeoSeries, path: Path) -> None:
    shapes, cells = _on_cells(raster, units)
    west, south, east, north = np.nanpercentile(shapes.bounds, [0, 100], axis=0)[[0, 0, 1, 1], range(4)]
    left, right = np.clip([west, east], 0, raster.width - 1).astype(int)
    top, bottom = np.clip([-north, -south], 0, raster.height - 1).astype(int)
    part, grid = np.s_[top : bottom + 1, left : right + 1], geobox_of(raster)
    with writing_cog(path, grid[part], ["people"], {}) as paint:
        for window, _meeting, fractions in _covered(shapes, cells, cells[part]):
            people = read_values(raster, 1, window).ravel()
            kept = np.flatnonzero((fractions.sum(axis=0) > 0) & (people >= 0)).astype(np.int32)
            paint(grid[window.toslices()], kept, people[None, kept])


def _on_cells(raster: DatasetReader, areas: gpd.GeoSeries) -> tuple[Shapes, GeoBox]:
    """The areas and the raster measured in its cells, so that it may be flipped or turned."""
    grid = geobox_of(raster)
    shapes = Shapes.of(areas, lambda xy: np.column_stack(pixel_coordinates(grid, xy, areas.crs)) * (1, -1))
    return shapes, GeoBox(raster.shape, NORTH_UP, None)


def _covered(
    shapes: Shapes, cells: GeoBox, part: GeoBox | None = None
) -> Iterator[tuple[Window, NDArray[np.int64], sparse.csr_array]]:
    """Each tile that some shapes meet: its window, those shapes, and the fractions of its cells that they cover."""
    for tile in tiles_meeting(cells if part is None else part, shapely.box(*shapes.bounds.T)):
        if len(meeting := shapes.meeting(tile)):
            yield window_of(tile, cells), meeting, shapes.cover(tile, meeting)
