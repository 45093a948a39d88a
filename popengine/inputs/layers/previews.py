"""Low-resolution previews of a layer, from which its coverage of the region is measured."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.features import geometry_mask
from rasterio.io import DatasetReader
from rasterio.warp import reproject
from shapely.geometry.base import BaseGeometry

from popengine.inputs.files.polygons import Geometries
from popengine.inputs.files.rasters import Pixels, covering_window, geobox_of, pixel_areas_km2, row_areas_km2, thinned

SIDE = 640


@dataclass(frozen=True)
class Canvas:
    """Pixels in longitude and latitude, about square on the ground, over a region's outline."""

    outline: BaseGeometry
    side: int = SIDE

    @cached_property
    def shape(self) -> tuple[int, int]:
        west, south, east, north = self.outline.bounds
        height, width = north - south, (east - west) * math.cos(math.radians(south + north) / 2)
        return math.ceil(self.side * height / max(height, width)), math.ceil(self.side * width / max(height, width))

    @cached_property
    def transform(self) -> rasterio.Affine:
        return rasterio.transform.from_bounds(*self.outline.bounds, *self.shape[::-1])

    @cached_property
    def region_km2(self) -> NDArray[np.float64]:
        """Each pixel's area, and 0 outside the region."""
        return self._inside(self.outline) * row_areas_km2(GeoBox(self.shape, self.transform, "EPSG:4326"))

    def share(self, pixels: NDArray[np.bool_]) -> float:
        return float(self.region_km2[pixels].sum() / self.region_km2.sum())

    def reach(self, pixels: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The convex hull of some pixels, with a margin: the reach of data that leaves empty land blank."""
        rows = np.flatnonzero(pixels.any(axis=1))
        if not len(rows):
            return pixels
        ends = np.r_[pixels[rows].argmax(axis=1), pixels.shape[1] - 1 - pixels[rows, ::-1].argmax(axis=1)]
        points = shapely.multipoints(np.column_stack(rasterio.transform.xy(self.transform, np.r_[rows, rows], ends)))
        return self._inside(points.convex_hull.buffer(self.transform.a * self.side / 50))

    def of_raster(self, raster: DatasetReader) -> Pixels:
        """The first band."""
        values, transform = thinned(raster, self.outline, self.side)
        picture = np.full(self.shape, np.nan, np.float32)
        grids = {"src_transform": transform, "src_crs": raster.crs, "dst_transform": self.transform}
        return reproject(values, picture, **grids, dst_crs="EPSG:4326", src_nodata=np.nan, dst_nodata=np.nan)[0]

    def of_shapes(self, shapes: Geometries) -> Pixels:
        """1 at points and along lines and edges."""
        points = shapely.get_coordinates(shapes)
        long = shapes[shapely.length(shapes) > 8 * self.transform.a]
        points = np.r_[points, shapely.get_coordinates(shapely.segmentize(long, self.transform.a))]
        west, south, east, north = self.outline.bounds
        counts = np.histogram2d(points[:, 1], points[:, 0], self.shape, [(south, north), (west, east)])[0][::-1]
        if (counts > 0).mean() < 0.02:  # A few lone pixels would not be seen.
            counts = sliding_window_view(np.pad(counts, 2), (5, 5)).sum(axis=(2, 3))
        return np.where(counts > 0, 1, np.nan).astype(np.float32)

    def people(self, raster: DatasetReader) -> tuple[float, float]:
        """About how many people a grid puts in the region, read as counts and read as people per km²."""
        as_density = float(np.nansum(self.of_raster(raster).clip(0) * self.region_km2))
        window = covering_window(raster, self.outline.bounds)
        middle = window.col_off + window.width // 2, window.row_off + window.height // 2
        return as_density / float(pixel_areas_km2(geobox_of(raster), *middle)), as_density

    def save(self, picture: Pixels, path: Path) -> None:
        profile = {"crs": "EPSG:4326", "transform": self.transform, "dtype": "float32", "nodata": np.nan}
        with rasterio.open(path, "w", "GTiff", *self.shape[::-1], 1, compress="deflate", **profile) as file:
            file.write(picture, 1)

    def _inside(self, polygon: BaseGeometry) -> NDArray[np.bool_]:
        return geometry_mask([polygon], self.shape, self.transform, invert=True)
