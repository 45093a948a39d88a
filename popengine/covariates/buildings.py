"""Covariates of a building layer, and its buildings sorted into types that can each have their own people per m2."""

from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from scipy import sparse

from popengine.covariates.covariate import Covariate
from popengine.covariates.from_vectors import Features, bounded_values, commonest
from popengine.grid.coverage import Shapes
from popengine.inputs.layers.building_uses import HOME_GROUPS, use_groups
from popengine.messages import N_
from popengine.region import Layer

FLOOR_HEIGHT_M = 3.0
TYPICAL_FOOTPRINT_M2 = 100.0
MAX_USES = 60
SIZE_POWER = 0.85
"""A building's amount is its floor area to this power, since large ones hold more that is not living space."""
LATER = N_("built after the census")
UNRECOGNISED = "unrecognised"
"""The group of labels that name a use, in words that are not known."""
COUNT, FOOTPRINT, FLOOR_AREA = N_("buildings"), N_("footprint"), N_("floor area")


@dataclass(frozen=True)
class Buildings(Features):
    types: pd.DataFrame
    """Each type's `group` and `use`, and its `footprint_m2` and `floors` to the nearest step."""
    type_amounts: sparse.csr_array
    """Buildings by types."""
    attributes: pd.DataFrame
    """Each building's `use`, `floors` and `floor_area_m2`."""

    def by_type(self, tile: GeoBox) -> sparse.csc_array:
        near = self.shapes.meeting(tile)
        return (self.type_amounts[near].T.tocsr() @ self.shapes.cover(tile, near)).astype(np.float32).tocsc()


def buildings(
    name: str, layer: Layer, features: gpd.GeoDataFrame, shapes: Shapes, cell_size_m: float, year: int | None
) -> Buildings:
    drawn_m2 = shapes.areas
    # A footprint shares its building among the cells that it covers; a point has it whole.
    share = np.divide(cell_size_m**2, drawn_m2, out=np.ones(len(features)), where=drawn_m2 > 0)
    sizes, bounded = _bounded_sizes(features, drawn_m2)
    table = sizes.join(_uses(features, layer, year))
    amounts = {covariate: np.asarray(amount) * share for covariate, amount in _amounts(name, table, features).items()}
    plain = Features.of(shapes, amounts)
    steps = {
        "footprint_m2": 2 ** (np.log2(table.footprint_m2) * 2).round().div(2),
        "floors": 2 ** (np.log2(table.floors) * 3).round().div(3),
    }
    grouped = table.assign(**steps).groupby(["group", "use", *steps], observed=True)
    parts = (
        table.floor_area_m2.to_numpy() ** SIZE_POWER * share,
        grouped.ngroup().to_numpy(),
        np.arange(len(table) + 1),
    )
    types = grouped.size().index.to_frame(index=False).astype({"group": str, "use": str})
    attributes = table[["use", "floors", "floor_area_m2"]]
    return Buildings(
        plain.covariates, shapes, plain.amounts, types, sparse.csr_array(parts), attributes, bounded=bounded
    )


def _bounded_sizes(features: gpd.GeoDataFrame, drawn_m2: NDArray[np.float64]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`building_sizes` with wild numbers of floors cut down, whether given or implied by a floor area."""
    sizes = building_sizes(features, drawn_m2)
    most_floors = np.maximum(sizes.floors, sizes.floor_area_m2 / sizes.footprint_m2)
    # Where few buildings have a number, the others' median would set the bound.
    stated = (features.reindex(columns=["floors", "height_m", "floor_area_m2"]).astype(float) > 0).any(axis=1)
    limit, bounded = bounded_values(N_("floors"), most_floors[stated], features)
    limit = limit.clip(lower=1).reindex(sizes.index, fill_value=np.inf)
    floor_area = np.minimum(sizes.floor_area_m2, sizes.footprint_m2 * limit)
    return sizes.assign(floors=np.minimum(sizes.floors, limit), floor_area_m2=floor_area), bounded


def _amounts(name: str, table: pd.DataFrame, features: pd.DataFrame) -> dict[Covariate, pd.Series]:
    total = Covariate(name, "", basic=True, presence=True, smooth=True)
    mean = Covariate(name, "", smooth=True)
    amounts = {
        replace(total, measure=COUNT, role="buildings"): pd.Series(np.ones(len(table))),
        replace(total, measure=FOOTPRINT): table.footprint_m2,
        replace(mean, measure=N_("mean footprint"), per=COUNT): table.footprint_m2,
    }
    if np.ptp(table.floors) > 0:
        amounts[replace(total, measure=FLOOR_AREA)] = table.floor_area_m2
        amounts[replace(mean, measure=N_("mean floors"), per=FOOTPRINT, basic=True)] = table.floor_area_m2
    if 0 < (homes := table.group.isin(HOME_GROUPS)).mean() < 1:
        amounts[replace(mean, measure=N_("share of homes"), per=FOOTPRINT)] = table.footprint_m2 * homes
    if "year_built" in features and (year := features.year_built).notna().any():
        amounts[replace(mean, measure=N_("mean year built"), per=COUNT)] = year.fillna(year.median())
    if "setting" in features:
        amounts[Covariate(name, N_("urban less rural buildings"), role="setting")] = urban_marks(features)
    return amounts


def urban_marks(buildings: pd.DataFrame) -> NDArray[np.int64]:
    """1 where the layer calls a building urban, -1 where rural, and 0 where it does not say."""
    setting = buildings.reindex(columns=["setting"]).setting
    return (setting == "urban").to_numpy(int) - (setting == "rural").to_numpy(int)


def _uses(features: pd.DataFrame, layer: Layer, year: int | None) -> pd.DataFrame:
    """Rare labels are pooled within their group of uses."""
    codes, labels = pd.factorize(features.use) if "use" in features else (np.zeros(len(features), int), pd.Index([""]))
    groups = use_groups(labels, layer.residential)
    says_something = use_groups(labels, residential=()) != "unknown"
    names = {
        "group": np.where((groups == "unknown") & says_something, UNRECOGNISED, groups),
        "use": commonest(pd.Series(labels), np.bincount(codes).astype(float), MAX_USES),
    }
    if year and "year_built" in features:
        codes = np.where(features.year_built > year, len(labels), codes)
    return pd.DataFrame({key: pd.Categorical([*known, LATER]).take(codes) for key, known in names.items()})


def building_sizes(features: pd.DataFrame, drawn_m2: NDArray[np.float64]) -> pd.DataFrame:
    """Footprint, floors and floor area of each building: given, or from the others, or else the layer's median."""
    given = features.reindex(columns=["floors", "height_m", "floor_area_m2", "footprint_m2"]).astype(float)
    given = given.where(given > 0)
    footprint = given.footprint_m2.fillna(pd.Series(drawn_m2, features.index).replace(0, np.nan))
    floors = given.floors.fillna(given.height_m / FLOOR_HEIGHT_M).fillna(given.floor_area_m2 / footprint)
    floors = floors.fillna(floors.median()).fillna(1).clip(lower=1)
    footprint = footprint.fillna(given.floor_area_m2 / floors)
    footprint = footprint.fillna(footprint.median()).fillna(TYPICAL_FOOTPRINT_M2)
    floor_area = given.floor_area_m2.fillna(footprint * floors)
    return pd.DataFrame({"footprint_m2": footprint, "floors": floors, "floor_area_m2": floor_area})
