"""The buildings, points of interest and roads of a region, as the points that `yuxi` measures."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import sparse

from popengine.cache import cached_object, entry
from popengine.covariates.buildings import building_sizes
from popengine.covariates.study import Study
from popengine.inputs.layers.attributes import is_street
from popengine.inputs.layers.building_uses import HOME_GROUPS, use_groups
from popengine.inputs.layers.vector_layers import read_features
from popengine.messages import N_
from popengine.methods.urban import urban_buildings
from popengine.methods.yuxi.points import Points
from popengine.region import Settings

BUILDING_COVARIATES = (
    N_("Height of urban homes"),
    N_("Floors of urban homes"),
    N_("Age of urban homes"),
    N_("Floor area of urban homes"),
    N_("Height of other urban buildings"),
    N_("Floors of other urban buildings"),
    N_("Age of other urban buildings"),
    N_("Floor area of other urban buildings"),
    N_("Height of rural homes"),
    N_("Floors of rural homes"),
    N_("Age of rural homes"),
    N_("Floor area of rural homes"),
    N_("Height of other rural buildings"),
    N_("Floors of other rural buildings"),
    N_("Age of other rural buildings"),
    N_("Floor area of other rural buildings"),
)
ROAD_DENSITY = N_("Density of roads")
MAX_CATEGORIES = 30
"""Only the commonest categories are candidates. The paper had 18."""
ROAD_STEP_M = 50


@dataclass(frozen=True)
class PointLayers:
    """Several layers of one kind are taken together. A kind that the region lacks is None."""

    buildings: Points | None
    """Its amounts are each covariate's value, then whether each is known, then 1."""
    places: Points | None
    roads: Points | None


def store_point_layers(study: Study, settings: Settings) -> Path:
    """Their file in the cache, which workers read in place."""
    rules = study.year, settings.urban_buildings_per_km2, settings.road_radius_m
    layers = [layer.folder.name for layer in study.stored]
    path = entry("yuxi", layers, study.folder.name, *rules, source=study.folder) / "points"
    cached_object(path, lambda: PointLayers(_buildings(study, settings), _places(study), _roads(study, settings)))
    return path


def building_means(amounts: NDArray) -> NDArray[np.float64]:
    """Rows by covariates, from the summed amounts of each row's buildings. An absent group has 0."""
    sums, known = np.hsplit(amounts[:, :-1], 2)
    return sums / np.where(known > 0, known, 1)


def _named(study: Study, kind: str) -> list[str]:
    return sorted(name for name, layer in study.layers.items() if layer.kind == kind)


def _buildings(study: Study, settings: Settings) -> Points | None:
    tables = [_attributes(study, name, settings) for name in _named(study, "buildings")]
    if not sum(map(len, tables)):
        return None
    features = pd.concat(tables)
    values = features[["height_m", "floors", "age", "floor_area_m2"]].to_numpy()
    building, attribute = np.nonzero(np.isfinite(values))
    column, present = pd.factorize(features.group.to_numpy()[building] * 4 + attribute, sort=True)
    parts = [
        sparse.coo_array((amounts, (building, column)), shape=(len(features), len(present)))
        for amounts in (values[building, attribute], np.ones(len(column)))
    ]
    amounts = sparse.hstack([*parts, sparse.coo_array(np.ones((len(features), 1)))])
    return Points.of(features[["x", "y"]].to_numpy(), amounts, tuple(BUILDING_COVARIATES[number] for number in present))


def _attributes(study: Study, name: str, settings: Settings) -> pd.DataFrame:
    layer, features = study.layers[name], study.points(name)
    given = features.reindex(columns=["x", "y", "height_m", "floors", "year_built"])
    # Most buildings of unknown use are homes, unless the planner has listed the homes.
    homes = HOME_GROUPS if layer.residential is not None else (*HOME_GROUPS, "unknown")
    is_other = ~pd.Series(use_groups(features.use, layer.residential)).isin(homes).to_numpy() if layer.use else False
    return given.assign(
        age=((study.year or given.year_built.max()) - given.year_built).clip(lower=0),
        floor_area_m2=building_sizes(features, features.drawn_m2.to_numpy()).floor_area_m2,
        group=2 * ~urban_buildings(features, settings) + is_other,
    )


def _places(study: Study) -> Points | None:
    tables = {name: study.points(name).reindex(columns=["x", "y", "category"]) for name in _named(study, "pois")}
    if not sum(map(len, tables.values())):
        return None
    features = pd.concat(
        table.assign(category=table.category.fillna("").replace("", name)) for name, table in tables.items()
    )
    common = features.category.value_counts().sort_index().nlargest(MAX_CATEGORIES).index
    features = features[features.category.isin(common)]
    amounts = sparse.eye_array(len(common), format="csr")[common.get_indexer(features.category)]
    return Points.of(features[["x", "y"]].to_numpy(), amounts, tuple(common))


def _roads(study: Study, settings: Settings) -> Points | None:
    """Short pieces of road, each as its middle with its length in km."""
    crs, bounds = study.units.crs, study.grid.boundingbox.buffered(settings.road_radius_m).bbox
    tables = [read_features(study.layers[name], crs, bounds).to_crs(crs) for name in _named(study, "roads")]
    if not sum(map(len, tables)):
        return None
    features = pd.concat(table.assign(category=table.get("category", "")) for table in tables)
    lines = shapely.get_parts(features.geometry[is_street(features.category)])
    xy, line = shapely.get_coordinates(shapely.segmentize(lines, ROAD_STEP_M), return_index=True)
    starts = np.flatnonzero(line[1:] == line[:-1])
    steps = xy[starts + 1] - xy[starts]
    return Points.of(xy[starts] + steps / 2, np.hypot(*steps.T)[:, None] / 1000, (ROAD_DENSITY,))
