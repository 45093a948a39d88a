"""The buildings, points of interest and roads of a region, as the points that `yuxi` measures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import sparse

from popengine.cache import cached_object, entry
from popengine.covariates.buildings import Buildings
from popengine.covariates.from_vectors import StoredFeatures
from popengine.covariates.stored_layers import StoredLayer
from popengine.covariates.study import Study
from popengine.inputs.files.vectors.flat import Floats
from popengine.inputs.files.vectors.wkb import geometries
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


def _stored(study: Study, kind: str) -> list[StoredLayer]:
    return [layer for layer in study.stored if study.layers[layer.name].kind == kind]


def _buildings(study: Study, settings: Settings) -> Points | None:
    """Only their sums by cell are ever used, so each block's are taken at once, and stand at the cells' centres."""
    blocks = [block for layer in _stored(study, "buildings") for block in _cell_sums(layer, study, settings)]
    if not blocks:
        return None
    xy, amounts = np.concatenate([xy for xy, _sums in blocks]), sparse.vstack([sums for _xy, sums in blocks], "csr")
    del blocks  # A province's take 800 MB.
    present = np.flatnonzero(amounts.sum(axis=0)[len(BUILDING_COVARIATES) : -1])
    amounts = amounts[:, [*present, *(present + len(BUILDING_COVARIATES)), -1]]
    return Points.of(xy, amounts, tuple(BUILDING_COVARIATES[number] for number in present))


def _cell_sums(stored: StoredLayer, study: Study, settings: Settings) -> Iterator[tuple[Floats, sparse.csr_array]]:
    """For each block, the cells that its buildings' centroids lie in, with their sums of all possible amounts."""
    layer, size = stored.features, study.grid.transform.a
    xy, setting_labels = centroids(layer), layer.labels_of("setting")[0]
    setting = np.concatenate([block.codes("setting") for block in layer.blocks])
    features = pd.DataFrame(xy, columns=["x", "y"], copy=False)
    is_rural = ~urban_buildings(features.assign(setting=pd.Categorical.from_codes(setting, setting_labels)), settings)
    # Most buildings of unknown use are homes, unless the planner has listed the homes.
    homes = HOME_GROUPS if layer.layer.residential is not None else (*HOME_GROUPS, "unknown")
    is_other = ~np.isin(use_groups(layer.labels_of("use")[0], layer.layer.residential), homes) & bool(layer.layer.use)
    year = study.year or np.fmax.reduce(layer.gathered(lambda block: block.numbers("year_built")))
    norms = replace(cast(Buildings, stored.source).norms, most_floors=np.inf)
    for block, (first, end) in zip(layer.blocks, pairwise(layer.blocks.starts), strict=True):
        age, floor_area_m2 = (year - block.numbers("year_built")).clip(0), norms.sizes(block).floor_area_m2
        values = np.column_stack([block.numbers("height_m"), block.numbers("floors"), age, floor_area_m2])
        building, attribute = np.nonzero(np.isfinite(values))
        column = (2 * is_rural[first:end] + is_other[block.codes("use")])[building] * 4 + attribute
        cell, corners = pd.factorize((xy[first:end] * (1, -1) // size) @ (1, 1j))
        parts = [
            sparse.csr_array((amounts, (cell[building], column)), shape=(len(corners), len(BUILDING_COVARIATES)))
            for amounts in (values[building, attribute], np.ones(len(column)))
        ]
        centres = (np.column_stack([corners.real, corners.imag]) + 0.5) * (size, -size)
        yield centres, sparse.hstack([*parts, sparse.csr_array(np.bincount(cell)[:, None])], "csr")


def centroids(layer: StoredFeatures) -> Floats:
    xy = np.empty((layer.blocks.starts[-1], 2))
    for block, (first, end) in zip(layer.blocks, pairwise(layer.blocks.starts), strict=True):
        is_drawn = block.shapes.areas > 0
        xy[first:end] = block.shapes.centres
        if is_drawn.any():
            xy[first:end][is_drawn] = shapely.get_coordinates(shapely.centroid(geometries(block.shapes)[is_drawn]))
    return xy


def _named_points(layer: StoredFeatures) -> pd.DataFrame:
    """A point with no category has the layer's name."""
    codes = np.concatenate([block.codes("category") for block in layer.blocks])
    categories = layer.labels_of("category")[0].replace("", layer.name).array.take(codes)
    return pd.DataFrame(centroids(layer), columns=["x", "y"]).assign(category=categories)


def _places(study: Study) -> Points | None:
    if not (layers := _stored(study, "pois")):
        return None
    features = pd.concat(_named_points(layer.features) for layer in layers)
    common = features.category.value_counts().sort_index().nlargest(MAX_CATEGORIES).index
    features = features[features.category.isin(common)]
    amounts = sparse.eye_array(len(common), format="csr")[common.get_indexer(features.category)]
    return Points.of(features[["x", "y"]].to_numpy(), amounts, tuple(common))


def _roads(study: Study, settings: Settings) -> Points | None:
    """Short pieces of road, each as its middle with its length in km."""
    crs, bounds = study.units.crs, study.grid.boundingbox.buffered(settings.road_radius_m).bbox
    tables = [read_features(study.layers[each.name], crs, bounds).to_crs(crs) for each in _stored(study, "roads")]
    if not sum(map(len, tables)):
        return None
    features = pd.concat(table.assign(category=table.get("category", "")) for table in tables)
    lines = shapely.get_parts(features.geometry[is_street(features.category)])
    xy, line = shapely.get_coordinates(shapely.segmentize(lines, ROAD_STEP_M), return_index=True)
    starts = np.flatnonzero(line[1:] == line[:-1])
    steps = xy[starts + 1] - xy[starts]
    return Points.of(xy[starts] + steps / 2, np.hypot(*steps.T)[:, None] / 1000, (ROAD_DENSITY,))
