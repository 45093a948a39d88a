"""Where and when open data is wanted, and the names of the files that cover it. Nothing here needs the internet."""

import json
import math
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from odc.geo.geobox import GeoBox
from rasterio.warp import transform_bounds
from shapely.geometry.base import BaseGeometry

from popengine.inputs.files.longitudes import Bounds, split_at_180
from popengine.inputs.files.rasters import pixel_areas_km2
from popengine.inputs.layers.previews import Canvas
from popengine.inputs.layers.raster_layers.mosaic import surroundings, tiles_within

COUNTRIES = Path(__file__).with_name("countries.tif")
"""WorldPop's own country codes at one arc-minute, since its files are named after them."""
LEAST_SHARE = 0.01
"""Less of a region than this in another country is taken for the coarseness of that raster."""


@dataclass(frozen=True)
class DownloadArea:
    bounds: Bounds
    """In longitude and latitude, with a margin."""
    year: int
    countries: dict[str, int]
    """The three-letter code of each country that the region lies in, with the whole country's km²."""

    @classmethod
    def of(cls, outline: BaseGeometry, year: int | None) -> "DownloadArea":
        canvas = Canvas(outline, 256)
        with rasterio.open(COUNTRIES) as raster, ExitStack() as stack:
            areas_km2 = list(json.loads(raster.tags()["AREAS_KM2"]).items())
            pictures = [canvas.of_raster(end) for end in tiles_within([raster], outline.bounds, stack)]
        numbers = np.nan_to_num(np.fmax.reduce(pictures)).astype(int)
        land = np.bincount(numbers.ravel(), canvas.region_km2.ravel())[1:]
        countries = dict(areas_km2[number] for number in np.flatnonzero(land > LEAST_SHARE * land.sum()))
        return cls(surroundings(outline), year or date.today().year, countries)

    @property
    def km2(self) -> float:
        return float(pixel_areas_km2(GeoBox.from_bbox(self.bounds, "EPSG:4326", shape=(1, 1), tight=True), 0, 0))

    def degree_tiles(self, side: int) -> list[tuple[str, str]]:
        """The south-west corners of the tiles that it meets, such as ("N24", "E102")."""
        corners: list[tuple[int, int]] = []
        for box in split_at_180(self.bounds):
            west, south, east, north = (edge / side for edge in box)
            corners += product(range(math.floor(south), math.ceil(north)), range(math.floor(west), math.ceil(east)))
        return [(f"{'NS'[y < 0]}{abs(y) * side:02}", f"{'EW'[x < 0]}{abs(x) * side:03}") for y, x in corners]

    def ghsl_tiles(self) -> list[str]:
        """GHSL's squares of 1,000 km in the Mollweide projection, such as R7_C28."""
        squares: list[tuple[int, int]] = []
        for box in split_at_180(self.bounds):
            west, south, east, north = transform_bounds("EPSG:4326", "ESRI:54009", *box)
            rows = range(int((9e6 - north) // 1e6), int((9e6 - south) // 1e6) + 1)
            squares += product(rows, range(int((west + 18_041_000) // 1e6), int((east + 18_041_000) // 1e6) + 1))
        return [f"R{row + 1}_C{column + 1}" for row, column in squares]
