"""Rasters that are published in tiles or by country."""

import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import httpx
import numpy as np
import rasterio
import shapely
from rasterio.io import DatasetReader

from popengine.errors import PopEngineError
from popengine.inputs.coastline import land_points
from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.rasters import LON_LAT, geobox_of, pixel_coordinates
from popengine.inputs.layers.raster_layers.mosaic import tiles_within, write_mosaic
from popengine.inputs.open_data.network import Connection, Remote
from popengine.messages import _


@dataclass(frozen=True)
class Rasters:
    """GeoTIFFs, zipped or not."""

    nodata: float
    tiled: bool = False
    """Tiles that are all sea do not exist. A country's file must."""
    add: bool = False
    """Each country's file counts its own part of a cell on the border."""
    most_pixels: float = float("inf")
    classes: bool = False
    """Its overviews are not used, since they may have averaged the classes."""
    fallback: Callable[[str], str] | None = None
    """The address of a coarser tile, for one that is withheld."""
    suffix = ".tif"

    def fetch(self, connection: Connection, addresses: list[str], bounds: Bounds, path: Path) -> list[str]:
        """Write the clip, and return the addresses that it came from."""
        files = self._existing(connection, addresses)
        if self.fallback:
            files |= self._existing(connection, [self.fallback(name) for name in addresses if name not in files])
        with ExitStack() as stack:
            # With no list of the folder, GDAL looks for no sidecar files.
            stack.enter_context(rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"))
            options = {"OVERVIEW_LEVEL": "NONE"} if self.classes else {}
            tiles = [stack.enter_context(_opened(file, options)) for file in files.values()]
            if len(files) < len(addresses):
                _check_land_is_covered(tiles, bounds)
            if not (tiles := tiles_within(tiles, bounds, stack)):
                raise PopEngineError(_("The publisher has no data for this place."))
            write_mosaic(
                tiles,
                bounds,
                path,
                nodata=self.nodata,
                add=self.add,
                most_pixels=self.most_pixels,
                on_block=connection.on_part,
            )
        return list(files)

    def _existing(self, connection: Connection, addresses: list[str]) -> dict[str, Path | Remote]:
        files = {}
        for address in addresses:
            try:
                files[address] = connection.locate(address, whole=address.endswith(".zip"))
            except httpx.HTTPStatusError as error:
                if not (self.tiled and error.response.status_code == httpx.codes.NOT_FOUND):
                    raise
        return files


def _check_land_is_covered(tiles: list[DatasetReader], bounds: Bounds) -> None:
    """A missing tile may only be sea."""
    points = land_points(bounds)
    for tile in tiles:
        cols, rows = pixel_coordinates(geobox_of(tile), points, LON_LAT)
        points = points[~shapely.intersects_xy(shapely.box(-1, -1, tile.width + 1, tile.height + 1), cols, rows)]
    if len(points):
        latitude, longitude = np.round(points[len(points) // 2, ::-1], 2)
        raise PopEngineError(
            _("The server has no tile for the land at latitude {lat}, longitude {lon}.", lat=latitude, lon=longitude)
        )


def _opened(file: Path | Remote, options: dict[str, str]) -> DatasetReader:
    if isinstance(file, Remote):

        def opener(name: str, mode: str = "rb") -> BinaryIO:
            if name != "remote.tif":
                raise FileNotFoundError(name)
            return file.open()

        return rasterio.open("remote.tif", driver="GTiff", opener=opener, **options)
    if file.suffix != ".zip":
        return rasterio.open(file, driver="GTiff", **options)
    with zipfile.ZipFile(file) as archive:
        name = min(archive.namelist(), key=lambda name: not name.endswith(".tif"))
    return rasterio.open(f"/vsizip/{file.as_posix()}/{name}", driver="GTiff", **options)
