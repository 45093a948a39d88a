"""A made-up province with any number of footprints, written a batch at a time and in no order of place."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyogrio
import rasterio
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from pyarrow import parquet
from rasterio.features import rasterize
from scipy.ndimage import zoom

from popengine.inputs.files.vectors.flat import FlatGeometries
from popengine.inputs.files.vectors.wkb import well_known_binary
from popengine.region import Region, write_region

BATCH = 200_000
BUILDINGS_PER_KM2, BUILDINGS_PER_UNIT = 125, 10_000
"""So 20 million make a square of 400 km, with 2,000 census units."""
PIXEL_M, WEST, NORTH = 200, 110.0, 30.0
DEGREES_PER_M = np.array([1 / 98_000, -1 / 111_000])
OUTLINES = (
    np.array([0, 1, 1 + 1j, 1j, 0]),
    np.array([0, 1, 1 + 0.5j, 0.5 + 0.5j, 0.5 + 1j, 1j, 0]),
)
"""A rectangle and an L, which are equally common."""
USES = {"house": 1.0, "apartments": 1.0, "commercial": 0.1, "industrial": 0.05, "": 0.7}
"""With their residents for each 40 m² of floor."""

Floats = NDArray[np.float64]


def simulate_province(folder: Path, buildings: int, suffix: str = ".parquet", seed: int = 0) -> Path:
    """Write a census, night lights, and footprints with Overture's columns. Returns the path of `region.toml`."""
    rng, side = np.random.default_rng(seed), round((buildings / BUILDINGS_PER_KM2) ** 0.5 * 1000 / PIXEL_M)
    waves = (zoom(rng.normal(size=(side // scale + 2,) * 2), scale, order=1)[:side, :side] for scale in (150, 25, 4, 1))
    pull = np.exp(1.2 * sum(waves))
    pull = np.minimum(pull / pull.mean(), 30) * (pull > np.quantile(pull, 0.6))
    people = np.zeros(pull.size)
    folder.mkdir(parents=True, exist_ok=True)
    _write_batches(_footprints(pull, buildings, people, rng), folder / f"buildings{suffix}")

    transform = rasterio.Affine.translation(WEST, NORTH) @ rasterio.Affine.scale(*DEGREES_PER_M * PIXEL_M)
    place = {"crs": "EPSG:4326", "transform": transform, "dtype": "float32", "tiled": True}
    with rasterio.open(folder / "lights.tif", "w", "GTiff", side, side, 1, **place) as raster:
        raster.write((pull**0.7 * rng.lognormal(0, 0.5, pull.shape)).astype("float32"), 1)
        outline = shapely.box(*raster.bounds)
    seeds = shapely.multipoints(
        rng.uniform(*np.reshape(outline.bounds, (2, 2)), (buildings // BUILDINGS_PER_UNIT + 30, 2))
    )
    units = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=outline)), outline)
    unit = rasterize(zip(units, range(len(units)), strict=True), pull.shape, transform=transform, dtype="int32")
    counts = {"code": np.arange(len(units)).astype(str), "pop": np.bincount(unit.ravel(), people, len(units)).round()}
    gpd.GeoDataFrame(counts, geometry=shapely.segmentize(units, 0.001), crs=4326).to_file(folder / "census.gpkg")

    columns = {"use": "class", "floors": "num_floors", "height_m": "height"}
    layers = {
        "buildings": {"kind": "buildings", "path": folder / f"buildings{suffix}", **columns},
        "night_lights": {"kind": "activity", "path": folder / "lights.tif"},
    }
    census = [{"boundaries": folder / "census.gpkg", "id": "code", "population": "pop"}]
    write_region(
        Region(name="Simulated province", simulated=True, census=census, layers=layers), folder / "region.toml"
    )
    return folder / "region.toml"


def _footprints(pull: Floats, count: int, people: Floats, rng: Generator) -> Iterator[pa.RecordBatch]:
    """Each batch lies all over the province. Its residents are added to the pixels of `people`."""
    running = np.cumsum(pull)
    for number, first in enumerate(range(0, count, BATCH)):
        size = min(BATCH, count - first)
        pixel = rng.permutation(running.searchsorted(np.sort(rng.random(size)) * running[-1]))
        row, col = np.divmod(pixel, len(pull))
        corner = (col + rng.random(size) + 1j * (row + rng.random(size))) * PIXEL_M
        (width_m, depth_m), turn = rng.lognormal(2.3, 0.3, (2, size)), np.exp(2j * np.pi * rng.random(size))
        outline = OUTLINES[number % 2]
        rings = corner[:, None] + turn[:, None] * (
            np.outer(width_m, outline.real) + 1j * np.outer(depth_m, outline.imag)
        )
        lon_lat = (rings[..., None].view(float) * DEGREES_PER_M + (WEST, NORTH)).round(7)
        floors, use = 1 + rng.poisson(pull.flat[pixel] / 8), rng.integers(len(USES), size=size)
        np.add.at(people, pixel, width_m * depth_m * floors * np.array([*USES.values()])[use] / 40)
        yield pa.record_batch(
            {
                "class": pa.array([label or None for label in USES]).take(use),
                "num_floors": pa.array(floors.astype(np.int32), mask=rng.random(size) > 0.3),
                "height": pa.array((floors * rng.uniform(2.8, 3.6, size)).round(1), mask=rng.random(size) > 0.5),
                "geometry": well_known_binary(FlatGeometries.of_rings(lon_lat)).cast(pa.binary()),
            }
        )


def _write_batches(batches: Iterator[pa.RecordBatch], path: Path) -> None:
    first = next(batches)
    reader = pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
    if path.suffix != ".parquet":
        pyogrio.write_arrow(reader, path, geometry_name="geometry", geometry_type="MultiPolygon", crs="EPSG:4326")
        return
    geo = {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
    with parquet.ParquetWriter(
        path, first.schema.with_metadata({"geo": json.dumps(geo)}), compression="zstd"
    ) as writer:
        for batch in reader:
            writer.write_batch(batch)
