"""Checking the size of a total against the towns that GeoNames has inside its boundaries, whatever the language."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from popengine.inputs.census.boundaries import containing
from popengine.inputs.census.reading.quantities import unit_question
from popengine.inputs.files.longitudes import central_longitude, continuous, wrapped
from popengine.inputs.files.polygons import polygons_in
from popengine.inputs.files.transformers import bounds_in
from popengine.messages import _
from popengine.region import CensusLevel

TOWNS_FILE = Path(__file__).with_name("towns.npz")
"""The towns of 5,000 people or more, from GeoNames (CC BY 4.0)."""

_TOO_FEW = 3
# GeoNames lacks villages and many towns, so only a far larger total says anything.
_TOO_MANY = 100
_CITY_PEOPLE_PER_M2 = 0.01
_LARGE_CITY = 300_000


def check_size(units: gpd.GeoDataFrame, level: CensusLevel) -> None:
    """Ask for the unit if the total is several times off. A town or two are no evidence, unless one is large."""
    total, unit = units["population"].sum(), level.unit or 1
    towns = _towns_in(units)
    if total * _TOO_FEW < towns["people"].sum():
        people = _people_inside(towns, units)
        is_off = total * _TOO_FEW < people.sum() and (len(towns) >= 3 or people.sum() >= _LARGE_CITY)
    else:
        people = towns["people"].to_numpy()
        is_off = total > _TOO_MANY * people.sum() and len(towns) >= (3 if unit > 1 else 10)
    if is_off and total:
        problem = _(
            "The counts under {column} in {file} come to {total} people, but the towns within these boundaries have "
            "about {towns}, by GeoNames. If that is the right column, how many people does 1 stand for?",
            column=level.population,
            file=level.counts_file.name,
            total=f"{total:,.0f}",
            towns=f"{float(f'{people.sum():.2g}'):,.0f}",
        )
        raise unit_question(problem, total / unit)


def _towns_in(units: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    with np.load(TOWNS_FILE) as towns:
        lon, lat, people = (towns[column].astype(float) for column in ("longitude", "latitude", "population"))
    west, south, east, north = bounds_in(units.total_bounds, units.crs, "EPSG:4326")
    lon = wrapped(lon, centre=(west + east) / 2)
    is_near = (west <= lon) & (lon <= east) & (south <= lat) & (lat <= north)
    points = gpd.GeoSeries.from_xy(lon[is_near], lat[is_near], crs=4326).to_crs(units.crs)
    points = continuous(points, central_longitude(units.geometry))
    return gpd.GeoDataFrame({"people": people[is_near]}, geometry=points)[containing(points, units.geometry) >= 0]


def _people_inside(towns: gpd.GeoDataFrame, units: gpd.GeoDataFrame) -> NDArray[np.float64]:
    """The people of each town that must live in the units, taking it for a dense disc round its point.

    The boundaries may hold only a part of the disc. And GeoNames lists a city beside its districts, which lie near it.
    """
    metric = towns.estimate_utm_crs()
    points, people = towns.geometry.to_crs(metric), towns["people"].to_numpy()
    radii_m = np.sqrt(people / _CITY_PEOPLE_PER_M2 / np.pi)
    city, near = points.sindex.query(points, predicate="dwithin", distance=2 * radii_m)
    is_district = np.isin(np.arange(len(towns)), near[people[near] < people[city]])
    discs, land = shapely.buffer(points.to_numpy(), radii_m), polygons_in(units.geometry, metric)
    disc, unit = land.sindex.query(discs, predicate="intersects")
    inside_m2 = np.bincount(disc, shapely.area(shapely.intersection(discs[disc], land.to_numpy()[unit])), len(discs))
    return np.where(is_district, 0, inside_m2 * _CITY_PEOPLE_PER_M2)
