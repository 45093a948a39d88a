"""From a raster as the planner has it to one plain GeoTIFF: tiles joined, gaps marked, densities turned into counts."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.crs import CRS
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT
from shapely.geometry.base import BaseGeometry

from popengine.cache import cached_file, entry
from popengine.errors import PopEngineError
from popengine.inputs.files.crs import crs_question, misses_region, parse_crs
from popengine.inputs.files.rasters import (
    Pixels,
    open_raster,
    raster_paths,
    thinned,
)
from popengine.inputs.layers.raster_layers.mosaic import surroundings, tiles_within, write_mosaic
from popengine.inputs.layers.raster_layers.population_units import holds_people, is_density
from popengine.messages import _
from popengine.region import Layer
from popengine.region.layers import DataFile
from popengine.storage import content_hash

_POSSIBLE_MARKS = (-200, -128, -99, -1, 255, 999, 9999, 32767, 65535, 99999)


def usable_raster(file: DataFile, outline: BaseGeometry, people: float | None = None) -> Path:
    """The file itself if it can be read as it is, and otherwise a corrected copy in the cache.

    `people`, the census total inside `outline`, tells a density grid from counts.
    """
    with opened_tiles(file, outline) as tiles:
        nodata = missing_mark(file, tiles[0], outline)
        density = is_density(file, tiles, outline, people)
        is_plain = (
            len(tiles) == 1
            and Path(tiles[0].name) == file.path
            and tiles[0].driver == "GTiff"
            and tiles[0].transform.e < 0
        )
        if is_plain and nodata is None and not density:
            return file.path
        bounds = surroundings(outline)
        folder = entry(content_hash(file.path), file.layer, tiles[0].crs, bounds, nodata, density, source=file.path)
        write = partial(write_mosaic, tiles, bounds, nodata=nodata, density=density)
        return cached_file(folder / f"{file.path.stem}.tif", write)


@contextmanager
def opened_tiles(file: DataFile, outline: BaseGeometry) -> Iterator[list[DatasetReader]]:
    """The tiles that meet the region, each with its CRS."""
    with ExitStack() as stack:
        is_smooth = isinstance(file, Layer) and file.kind in ("elevation", "activity")
        opened = partial(open_raster, layer=file.layer, overviews=is_smooth)
        tiles = [stack.enter_context(opened(path)) for path in raster_paths(file.path) or [file.path]]
        # LandScan's download holds a picture beside the counts.
        if holds_people(file) and not (tiles := [tile for tile in tiles if not _is_picture(tile)]):
            raise PopEngineError(
                _(
                    "{file} is a colour picture, not population counts. From a LandScan download, use the file "
                    "without “colorized” in its name.",
                    file=file.path.name,
                )
            )
        tiles = [stack.enter_context(_georeferenced(tile, file, outline)) for tile in tiles]
        if len({tile.bounds for tile in tiles}) < len(tiles) or len({tile.count for tile in tiles}) > 1:
            raise PopEngineError(
                _("The rasters in {file} are not tiles of one layer. Add them one at a time.", file=file.path.name)
            )
        if not (tiles := tiles_within(tiles, outline.bounds, stack)):
            raise misses_region(file.path.name)
        if holds_people(file) and not all(_same_pixels(tile, tiles[0]) for tile in tiles):
            raise PopEngineError(
                _("The tiles in {file} differ in pixel size or coordinate system.", file=file.path.name)
            )
        yield tiles


def sampled_values(tiles: list[DatasetReader], outline: BaseGeometry) -> Pixels:
    """Evenly spread values of the first band around the region, none of them missing."""
    values = np.concatenate([thinned(tile, outline, 512)[0].ravel() for tile in tiles])
    return values[~np.isnan(values)]


def _is_picture(raster: DatasetReader) -> bool:
    coloured = raster.count >= 3 or raster.colorinterp[0] == ColorInterp.palette
    return (coloured and raster.dtypes[0] == "uint8") or "colorized" in Path(raster.name).name.lower()


def _same_pixels(tile: DatasetReader, first: DatasetReader) -> bool:
    return tile.crs == first.crs and np.allclose(tile.res, first.res, rtol=1e-4, atol=0)


def _georeferenced(raster: DatasetReader, file: DataFile, outline: BaseGeometry) -> DatasetReader:
    """The raster in the stated CRS or its own. Asks when its coordinates cannot be in that system."""
    name = Path(raster.name).name if file.path.is_dir() else file.path.name
    if raster.transform.is_identity:
        raise PopEngineError(
            _("{file} does not say where it lies. Add its world file (.tfw), or save it as a GeoTIFF.", file=name)
        )
    crs = CRS.from_wkt(parse_crs(file.crs).to_wkt()) if file.crs else raster.crs
    if not crs and "degrees_east" in raster.tags().values():  # as NetCDF says it
        crs = CRS.from_epsg(4326)
    in_degrees = max(map(abs, raster.bounds)) <= 361
    if not (crs and (crs.is_projected or (crs.is_geographic and in_degrees))):
        problem = _("{file} does not say which coordinate system it uses.", file=name)
        raise crs_question(problem, raster.bounds, outline.bounds)
    if crs == raster.crs:
        return raster
    grid = {"transform": raster.transform, "width": raster.width, "height": raster.height}
    return WarpedVRT(raster, src_crs=crs, crs=crs, **grid)


def missing_mark(file: DataFile, raster: DatasetReader, outline: BaseGeometry) -> float | None:
    """As stated, or a customary mark such as 255 that stands apart from the values. `read_values` knows the rest."""
    if file.nodata is not None or raster.nodata is not None:
        return file.nodata
    values = np.unique(thinned(raster, outline, 2048)[0])
    values = values[~np.isnan(values)]
    never_negative = holds_people(file) or (isinstance(file, Layer) and file.kind == "activity")
    if len(values) > 1 and values[0] in _POSSIBLE_MARKS and values[0] < 0 <= values[1] and never_negative:
        return float(values[0])
    if len(values) > 2:  # With only two values, 0 and 255 are a mask.
        for mark, rest in ((values[0], values[1:]), (values[-1], values[:-1])):
            if mark in _POSSIBLE_MARKS and abs(rest - mark).min() > np.ptp(rest):
                return float(mark)
    return None
