"""Tiny regions whose right answers can be worked out by hand."""

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin

from popengine.covariates.study import study_region
from popengine.inputs.census.units import read_census
from popengine.parallel import Workers
from popengine.region import Region

CRS = "EPSG:32633"
WEST, SOUTH = 500_000, 5_000_000
SIDE = 30
"""The cells of 100 m along a picture of a 3 km square, whose north row is first."""


def box(left, bottom, right, top):
    """In metres from the region's corner."""
    return shapely.box(WEST + left, SOUTH + bottom, WEST + right, SOUTH + top)


def squares(across, side_m=500):
    return [
        box(x * side_m, y * side_m, (x + 1) * side_m, (y + 1) * side_m) for y in range(across) for x in range(across)
    ]


def patchwork(rng, count, side_m=3000):
    """Irregular units that fill a square which does not follow the grid."""
    outline = box(13, 27, side_m, side_m)
    seeds = shapely.multipoints(rng.uniform(30, side_m, (count, 2)) + np.array([WEST, SOUTH]))
    return list(shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=outline)), outline))


def toy_region(folder, shapes, people, **layers):
    folder.mkdir(exist_ok=True)
    codes = [f"u{number:03}" for number in range(len(shapes))]
    gpd.GeoDataFrame({"code": codes, "pop": people}, geometry=shapes, crs=CRS).to_file(folder / "census.gpkg")
    level = {"boundaries": folder / "census.gpkg", "id": "code", "population": "pop"}
    return Region(name="Toy", year=2020, simulated=True, crs=CRS, census=[level], layers=layers)


def vector_layer(path, kind, shapes, **columns):
    gpd.GeoDataFrame(columns, geometry=list(shapes), crs=CRS).to_parquet(path)
    return {"kind": kind, "path": path} | {name: name for name in columns}


def raster_layer(path, kind, values, pixel_m, nodata=None, **keys):
    """`values` has its north row first, and its south-west corner at the region's."""
    values = np.asarray(values, "float32")
    height, width = values.shape
    place = {"crs": CRS, "transform": from_origin(WEST, SOUTH + height * pixel_m, pixel_m, pixel_m)}
    with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="float32", nodata=nodata, **place) as raster:
        raster.write(values, 1)
    return {"kind": kind, "path": path, **keys}


def study_of(region):
    census = read_census(region)
    units = census.units.to_crs(region.crs or census.units.crs)
    return study_region(region, units, Workers()), census


def people_grid(run):
    with rasterio.open(run.grid) as raster:
        return raster.read(1, masked=True).astype("float64").filled(np.nan)


def unit_sums(picture, across=6):
    return picture.reshape(across, SIDE // across, across, -1).sum(axis=(1, 3))[::-1].ravel()


def points_in(counts):
    row, col = np.repeat(np.indices(counts.shape).reshape(2, -1), counts.ravel(), axis=1)
    return shapely.points(WEST + col * 100 + 50, SOUTH + (SIDE - row) * 100 - 50)


def misplaced_pct(grid, truth):
    return 50 * np.abs(grid - truth).sum() / truth.sum()
