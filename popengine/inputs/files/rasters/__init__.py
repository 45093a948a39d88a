"""Raster layers and reference grids, read from the disk alone and with missing values as NaN."""

import math
from pathlib import Path

import numpy as np
import rasterio
import shapely
from numpy.typing import ArrayLike, NDArray
from odc.geo.geobox import GeoBox
from pyproj import CRS
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader
from rasterio.windows import Window
from shapely.geometry.base import BaseGeometry

from popengine.errors import PopEngineError
from popengine.inputs.files.archives import check_file, unpacked
from popengine.inputs.files.crs import misses_region
from popengine.inputs.files.longitudes import Bounds, wrapped
from popengine.inputs.files.rasters import netcdf
from popengine.inputs.files.transformers import bounds_in, reprojected, transformer
from popengine.messages import _

# GDAL would pick a driver by a file's content, and some of them (VRT, WMS) open whatever path or address it names.
DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".img": "HFA", ".asc": "AAIGrid", ".bil": "EHdr", ".hgt": "SRTMHGT"}
RASTER_SUFFIXES = (*DRIVERS, *netcdf.SUFFIXES)
_SIDECARS = (".ovr", ".msk", ".aux", ".rrd")
_SIDECAR_DRIVERS = {b"II*\0": "GTiff", b"II+\0": "GTiff", b"MM\0*": "GTiff", b"MM\0+": "GTiff", b"EHFA": "HFA"}
_NODATA_MARKS = (-999, -9999, -32767, -32768, -99999, -999999)
LON_LAT = "EPSG:4326"
EQUAL_AREA = "EPSG:6933"

Pixels = NDArray[np.float32]


class UnreadableRasterError(PopEngineError):
    """A file is damaged, or is of a format that is not accepted."""


def raster_paths(path: Path) -> list[Path]:
    """The rasters in a folder or a zip, or the file itself."""
    check_file(path)
    source = unpacked(path) if path.suffix.lower() == ".zip" else path
    if not source.is_dir():
        return [source]
    inside = sorted(
        file for file in source.rglob("*") if file.suffix.lower() in (*RASTER_SUFFIXES, ".zip") and file.is_file()
    )
    return [tile for file in inside if source == path or file.suffix != ".zip" for tile in raster_paths(file)]


def is_raster(path: Path) -> bool:
    """A VRT counts, so that it is refused as a raster."""
    return any(file.suffix.lower() in (*RASTER_SUFFIXES, ".vrt") for file in raster_paths(path))


def open_raster(path: Path, *, layer: str | None = None, overviews: bool = False) -> DatasetReader:
    """A raster that reads no other file than its own parts, to be used in a `with` block.

    `layer` picks a grid of a NetCDF file. Overviews are quicker, but may have averaged classes or thinned counts.
    """
    if path.suffix.lower() in netcdf.SUFFIXES:
        try:
            return rasterio.open(netcdf.grid_name(path, layer), driver="VRT")
        except (OSError, ValueError, LookupError) as error:
            raise _unreadable(path) from error
    raster = _opened(path, DRIVERS.get(path.suffix.lower()), **({} if overviews else {"OVERVIEW_LEVEL": "NONE"}))
    for sidecar in path.parent.iterdir():
        if sidecar.suffix.lower() in _SIDECARS and sidecar.name.lower().startswith(f"{path.stem.lower()}."):
            with sidecar.open("rb") as file:
                start = file.read(16)
            _opened(sidecar, _SIDECAR_DRIVERS.get(start[:4]) if b"\0" in start else None).close()
    return raster


def read_values(raster: DatasetReader, band: int, window: Window, shape: tuple[int, int] | None = None) -> Pixels:
    """A window of a band, optionally thinned to `shape`. Nodata, declared or not, is NaN."""
    nodata, dtype = raster.nodatavals[band - 1], np.dtype(raster.dtypes[band - 1])
    try:
        values = raster.read(band, window=window, out_shape=shape, out_dtype="float32")
        if rasterio.enums.MaskFlags.per_dataset in raster.mask_flag_enums[band - 1]:
            values[raster.read_masks(band, window=window, out_shape=shape) == 0] = np.nan
    except RasterioIOError as error:
        raise _unreadable(Path(raster.name)) from error
    marks = [] if nodata is None or abs(nodata) > 1e30 else [nodata]
    if dtype.itemsize > 1:
        # No covariate comes near two thousand million, where 32-bit integers end and the floats' marks lie.
        values[np.abs(values) > 2e9] = np.nan
        marks += [mark for mark in _NODATA_MARKS if np.fmin.reduce(values, axis=None, initial=0) <= mark]
        marks += [np.iinfo(dtype).max] if dtype.kind in "iu" else []
    for mark in marks:
        values[values == np.float32(mark)] = np.nan
    scale, offset = raster.scales[band - 1], raster.offsets[band - 1]
    return values if (scale, offset) == (1, 0) else values * np.float32(scale) + np.float32(offset)


def covering_window(raster: DatasetReader, lon_lat: Bounds) -> Window:
    """The whole pixels that cover a box in longitude and latitude. It may reach beyond the raster."""
    west, south, east, north = bounds_in(lon_lat, LON_LAT, raster.crs.wkt)
    if raster.crs.is_geographic:  # A change of datum wraps longitudes.
        west, east = wrapped(west, lon_lat[0]), wrapped(east, lon_lat[2])
    if not math.isfinite(west + south + east + north):
        return Window(0, 0, 0, 0)
    corners = [west, west, east, east], [south, north, south, north]
    rows, columns = rasterio.transform.rowcol(raster.transform, *corners, op=float)
    return Window.from_slices(
        *((math.floor(min(axis)), math.ceil(max(axis))) for axis in (rows, columns)), boundless=True
    )


def shared_window(first: Window, second: Window) -> Window | None:
    return first.intersection(second) if rasterio.windows.intersect(first, second) else None


def whole(raster: DatasetReader) -> Window:
    return Window(0, 0, raster.width, raster.height)


def geobox_of(raster: DatasetReader, window: Window | None = None) -> GeoBox:
    grid = GeoBox(raster.shape, raster.transform, raster.crs.to_wkt())
    return grid[window.toslices()] if window else grid


def outline_of(grid: GeoBox) -> shapely.Polygon:
    """The box around a grid, in longitude and latitude."""
    return shapely.box(*bounds_in(grid.boundingbox.bbox, str(grid.crs), LON_LAT))


def pixel_coordinates(grid: GeoBox, xy: NDArray[np.float64], source: CRS | str) -> tuple[NDArray[np.float64], ...]:
    """The columns and rows of points on a grid, whose longitudes may run past 180."""
    x, y = reprojected(xy, source, str(grid.crs)).T
    x = wrapped(x, sum(grid.boundingbox.range_x) / 2) if grid.crs and grid.crs.geographic else x
    return ~grid.transform @ (x, y)


def pixel_areas_km2(grid: GeoBox, cols: ArrayLike, rows: ArrayLike) -> NDArray[np.float64]:
    """The ground area of pixels: half the cross product of their diagonals on an equal-area projection."""
    cols, rows = np.broadcast_arrays(cols, rows)
    corners = grid.transform @ (np.add.outer([0, 1, 1, 0], cols), np.add.outer([0, 0, 1, 1], rows))
    x, y = transformer(str(grid.crs), EQUAL_AREA, past_180=True).transform(*corners)
    return np.abs((x[2] - x[0]) * (y[3] - y[1]) - (x[3] - x[1]) * (y[2] - y[0])) / 2e6


def row_areas_km2(grid: GeoBox) -> NDArray[np.float64]:
    """The area of the middle pixel of each row, as a column."""
    return pixel_areas_km2(grid, grid.width // 2, np.arange(grid.height))[:, None]


def _opened(path: Path, driver: str | None, **options: str) -> DatasetReader:
    if not (driver and path.is_file()):
        raise _unreadable(path)
    try:
        raster = rasterio.open(path, driver=driver, **options)
    except RasterioIOError as error:
        raise _unreadable(path) from error
    if raster.tags(ns="OVERVIEWS"):  # names another file, anywhere, to read in this one's place
        raster.close()
        raise _unreadable(path)
    return raster


def _unreadable(path: Path) -> UnreadableRasterError:
    return UnreadableRasterError(
        _(
            "{file} is damaged, or is not a raster that holds its own pixels. Use a GeoTIFF, or an .img, .asc, .bil "
            "or .nc file. For a VRT, give the tiles that it points to.",
            file=path.name,
        )
    )


def window_around(raster: DatasetReader, outline: BaseGeometry) -> Window:
    if not (window := shared_window(covering_window(raster, outline.bounds), whole(raster))):
        raise misses_region(Path(raster.name).name)
    return window


def thinned(raster: DatasetReader, outline: BaseGeometry, side: int) -> tuple[Pixels, rasterio.Affine]:
    """The first band around an outline, at most `side` pixels across, with its transform."""
    window = window_around(raster, outline)
    height, width = min(window.height, side), min(window.width, side)
    scale = rasterio.Affine.scale(window.width / width, window.height / height)
    return read_values(raster, 1, window, (height, width)), raster.window_transform(window) @ scale
