"""The simulated layers and reference grid: imperfect views of what was built."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from numpy.random import Generator
from rasterio.features import shapes
from scipy import ndimage

from benchmarks.simulation.land import CRS, TRANSFORM, YEAR, Field, Land, noise, pick
from benchmarks.simulation.settlement import ZONES, Settlement

CREDIT = "Simulated by PopEngine"
WATER, FOREST, FIELDS, BUILT = 1, 2, 3, 4
POI_CATEGORIES = {
    "residential": ["grocery", "restaurant", "pharmacy", "kindergarten", "hairdresser", "bus stop"],
    "commercial": ["shop", "restaurant", "hotel", "bank", "office", "market"],
    "industrial": ["factory", "warehouse", "workshop"],
    "public": ["school", "clinic", "government", "sports"],
    "agricultural": ["farm"],
}


def write_layers(
    folder: Path, land: Land, settlement: Settlement, buildings: gpd.GeoDataFrame, rng: Generator
) -> dict[str, dict[str, Any]]:
    """Write a layer of each kind, and return the region file's tables for them."""

    def vector(name: str, features: gpd.GeoDataFrame, kind: str, **keys: object) -> dict[str, Any]:
        features.to_parquet(folder / f"{name}.parquet", compression="zstd")
        columns = {column: column for column in features.columns.drop("geometry")}
        return {name: {"kind": kind, "path": f"{name}.parquet", "credit": CREDIT, **columns, **keys}}

    def raster(name: str, values: Field, kind: str, **keys: object) -> dict[str, Any]:
        land.write(folder / f"{name}.tif", values)
        return {name: {"kind": kind, "path": f"{name}.tif", "credit": CREDIT, **keys}}

    built_m2 = land.total(buildings.cell, buildings.footprint_m2)
    wooded = land.slope + (land.elevation_m - 900) / 2000 + 0.05 * noise(land.side, 6, rng) > 0.2
    cover = np.select(
        [land.lake, built_m2 * rng.lognormal(0, 0.5, built_m2.shape) > 700, wooded], [WATER, BUILT, FOREST], FIELDS
    )
    green = _coarse(np.array([0, -0.1, 0.8, 0.55, 0.2])[cover] + 0.05 * noise(land.side, 15, rng), 2) / 4
    lit = land.total(buildings.cell, buildings.floor_area_m2 * np.where(buildings.use == "residential", 1, 3))
    lights = _coarse(ndimage.gaussian_filter(lit, 3) * np.exp(0.3 * noise(land.side, 10, rng)), 5) / 6000
    return {
        **vector("buildings", buildings.drop(columns="cell"), "buildings"),
        **vector("places", _places(settlement, buildings, rng), "pois"),
        **vector("roads", settlement.roads, "roads"),
        **vector("land_use", _land_use(settlement), "areas", built=list(ZONES[1:4]), empty=["park"]),
        **raster("night_lights", np.where(lights > 0.5, lights, 0).round(1).astype("float32"), "activity"),
        **raster("land_cover", cover.astype("uint8"), "classes", built=[BUILT], empty=[WATER]),
        **raster("terrain", land.elevation_m.round().astype("int16"), "elevation"),
        **raster("greenness", green.round(2).astype("float32"), "continuous"),
    }


def write_reference(folder: Path, land: Land, people: Field, rng: Generator) -> dict[str, Any]:
    """Write a 1 km grid with the usual faults of global ones, too smooth and locally biased, and return its table."""
    smooth = ndimage.gaussian_filter(people, 4) ** 0.85 * np.exp(0.25 * noise(land.side, 30, rng))
    land.write(folder / "reference.tif", _coarse(smooth * 0.94 * people.sum() / smooth.sum(), 10).astype("float32"))
    return {"path": "reference.tif", "year": YEAR, "credit": CREDIT}


def _coarse(field: Field, factor: int) -> Field:
    side = len(field) // factor
    return field.reshape(side, factor, side, factor).sum(axis=(1, 3))


def _places(settlement: Settlement, buildings: gpd.GeoDataFrame, rng: Generator) -> gpd.GeoDataFrame:
    """A POI for every ten buildings, mostly in town and away from homes."""
    urban = settlement.urban.flat[buildings.cell.to_numpy()]
    hosts = buildings.iloc[
        pick((0.1 + urban) * np.where(buildings.use == "residential", 1, 5), len(buildings) // 10, rng)
    ]
    options = hosts.use.map(POI_CATEGORIES)
    categories = [names[draw] for names, draw in zip(options, rng.integers(options.map(len)), strict=True)]
    return gpd.GeoDataFrame({"category": categories}, geometry=hosts.centroid.to_numpy(), crs=CRS)


def _land_use(settlement: Settlement) -> gpd.GeoDataFrame:
    patches = shapes(settlement.zone.astype("uint8"), settlement.zone > 0, transform=TRANSFORM)
    rows = [(ZONES[int(zone)], shapely.geometry.shape(outline)) for outline, zone in patches]
    return gpd.GeoDataFrame(rows, columns=["category", "geometry"], crs=CRS)
