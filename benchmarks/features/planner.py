"""What the simulated planner asks: the same files and the same names of features in all three ways in."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
from scipy.ndimage import zoom

from popengine.analysis.zonal import around, grid_of
from popengine.runs.run import Run

LARGE_CELLS = 50_000_000
FACILITIES, COARSE_SIDE = 200, 1000

EXPLAIN = "Explain a cell"
CIRCLE = "Count a circle of 10 km radius"
ZONES = "Count 200 zones of 1 km radius"
FLOOD = "Count by 4 depths of a raster"
WALK = "Walks to 200 facilities"
SITES = "Ten new sites"
CHECKS = "Where to check"
ADJUST = "Correct one site"
DENSEST = "Query the densest places"
EXPORTS = {
    "population.tif": "GeoTIFF",
    "buildings.gpkg": "Buildings",
    "map.html": "Interactive map",
    "map.png": "Map picture",
    "report.pdf": "PDF",
}
"""Each with its button."""
OF_EVERY_CELL = (FLOOD, SITES, ADJUST, "`population.tif`", "`buildings.gpkg`")


@dataclass(frozen=True)
class Questions:
    point: tuple[float, float]
    """The longitude and latitude of the first facility, which is the middle of the circle and of the site."""
    facilities: Path
    zones: Path
    circle: Path
    site: Path
    depths: Path
    left_out: tuple[str, ...]


def questions_for(run: Run, folder: Path) -> Questions:
    points, is_large = _where_people_live(run), run.record.cells > LARGE_CELLS
    shapes = {
        "facilities": points,
        "zones": around(points, 1000),
        "circle": around(points[:1], 10_000),
        "site": around(points[:1], 60),
    }
    files = {name: folder / f"{name}.gpkg" for name in shapes}
    for name, path in files.items():
        shapes[name].to_file(path)
    if not is_large:
        _write_depths(run, folder / "depths.tif")
    left_out = OF_EVERY_CELL if is_large else () if "buildings" in run.tables else ("`buildings.gpkg`",)
    return Questions((points.x[0], points.y[0]), depths=folder / "depths.tif", left_out=left_out, **files)


def _where_people_live(run: Run) -> gpd.GeoSeries:
    with rasterio.open(run.grid) as raster:
        shape = tuple(min(side, COARSE_SIDE) for side in raster.shape)
        people = raster.read(1, out_shape=shape).clip(0).astype(float).ravel()
        rows, cols = np.divmod(
            np.random.default_rng(0).choice(len(people), FACILITIES, p=people / people.sum()), shape[1]
        )
        x, y = raster.transform @ ((cols + 0.5) * raster.width / shape[1], (rows + 0.5) * raster.height / shape[0])
    return gpd.GeoSeries.from_xy(x, y, crs=run.record.crs).to_crs(4326)


def _write_depths(run: Run, path: Path) -> None:
    """A simulated flood over the whole grid, with its cell size."""
    grid = grid_of(run)
    coarse = np.random.default_rng(0).normal(size=np.add(tuple(grid.shape), 39) // 20).astype(np.float32)
    depths = zoom(coarse, 20, order=1)[: grid.height, : grid.width].clip(0)
    place = {"crs": str(grid.crs), "transform": grid.transform, "dtype": "float32", "tiled": True}
    with rasterio.open(path, "w", "GTiff", *grid.shape.xy, 1, **place) as raster:
        raster.write(depths, 1)
