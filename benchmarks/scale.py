"""Time and memory as regions grow. All the layers here are simulated.

    python -m benchmarks.scale prefecture
    python -m benchmarks.scale BOUNDARIES CELL_SIZE_M... [--where PANDAS_QUERY] [--keep RUN_DIR]

The first runs a simulated prefecture of Yuxi's size at 50 m. The second lays simulated people, night lights, land cover
and terrain over any boundaries (GeoParquet), and runs them at each cell size with `--no-validate`.
"""

import argparse
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from scipy.ndimage import zoom

from benchmarks.measuring import measure_run
from benchmarks.simulation import FULL_SIZE_KM, simulate
from popengine.grid.coverage import cover
from popengine.grid.projection import grid_crs, snapped_grid
from popengine.region import Region, write_region

PIXEL_M = 1000


def simulated_over(boundaries: gpd.GeoDataFrame, folder: Path) -> Path:
    units = gpd.GeoDataFrame(geometry=boundaries.to_crs(grid_crs(boundaries, None)).make_valid().values)
    grid, rng = (
        snapped_grid(units.total_bounds + np.array([-5e4, -5e4, 5e4, 5e4]), units.crs, PIXEL_M),
        np.random.default_rng(0),
    )

    def field(*scales: int) -> np.ndarray:
        waves = (zoom(rng.normal(size=np.array(grid.shape) // scale + 2), scale, order=1) for scale in scales)
        return sum(wave[: grid.height, : grid.width] for wave in waves)

    height = field(200, 40, 8)
    people = np.exp(3 - height + field(20, 4, 1))
    rasters = {
        "terrain": ({"kind": "elevation"}, 1000 + 400 * height),
        "night_lights": ({"kind": "activity"}, np.maximum(people**0.7 * np.exp(field(3) / 2) - 10, 0)),
        "land_cover": ({"kind": "classes", "built": [3]}, np.digitize(people * np.exp(field(1)), [5, 40, 300])),
    }
    for name, (_keys, values) in rasters.items():
        place = {"crs": grid.crs.wkt, "transform": grid.transform, "dtype": "float32", "tiled": True}
        with rasterio.open(folder / f"{name}.tif", "w", "GTiff", grid.width, grid.height, 1, **place) as raster:
            raster.write(values.astype("float32"), 1)
    counts = (cover(units.geometry, grid) @ people.ravel()).round()
    units.assign(code=units.index.astype(str), pop=counts).to_file(folder / "census.gpkg")
    layers = {name: keys | {"path": folder / f"{name}.tif"} for name, (keys, _values) in rasters.items()}
    census = [{"boundaries": folder / "census.gpkg", "id": "code", "population": "pop"}]
    write_region(Region(name="Simulated", simulated=True, census=census, layers=layers), folder / "region.toml")
    print(f"{len(units):,} units, {units.area.sum() / 1e6:,.0f} km2")
    return folder / "region.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("boundaries")
    parser.add_argument("sizes", type=int, nargs="*")
    parser.add_argument("--where")
    parser.add_argument("--keep", type=Path, help="where to leave the last run")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        if arguments.boundaries == "prefecture":
            runs = {50: measure_run(simulate(Path(name), size_km=FULL_SIZE_KM), "--cell-size", 50, keep=arguments.keep)}
        else:
            boundaries = gpd.read_parquet(arguments.boundaries)
            region = simulated_over(boundaries.query(arguments.where) if arguments.where else boundaries, Path(name))
            keep = {arguments.sizes[-1]: arguments.keep}
            runs = {
                size: measure_run(region, "--cell-size", size, "--no-validate", keep=keep.get(size))
                for size in arguments.sizes
            }
    print(
        pd.DataFrame({f"{size} m": asdict(run) for size, run in runs.items()}).T.to_string(float_format="{:.2f}".format)
    )


if __name__ == "__main__":
    main()
