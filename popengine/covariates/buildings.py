"""Covariates of a building layer."""

import geopandas as gpd
import numpy as np
import pandas as pd

from popengine.covariates.covariate import Covariate
from popengine.covariates.features import Features
from popengine.messages import N_
from popengine.region import Layer

FLOOR_HEIGHT_M = 3.0
TYPICAL_FOOTPRINT_M2 = 100.0


def buildings(name: str, layer: Layer, features: gpd.GeoDataFrame, cell_size_m: float) -> Features:
    sizes = _sizes(features)
    drawn_m2 = features.area.to_numpy()
    geometries = features.geometry.to_numpy().copy()
    geometries[drawn_m2 == 0] = features.geometry[drawn_m2 == 0].centroid
    # A footprint shares its building among the cells that it covers; a point has it whole.
    share = np.divide(cell_size_m**2, drawn_m2, out=np.ones(len(features)), where=drawn_m2 > 0)
    plain = {"basic": True, "presence": True, "smooth": True}
    amounts = {
        Covariate(name, N_("buildings"), role="buildings", **plain): np.ones(len(features)),
        Covariate(name, N_("footprint"), **plain): sizes.footprint_m2.to_numpy(),
        Covariate(name, N_("floor area"), **plain): sizes.floor_area_m2.to_numpy(),
    }
    return Features.of(geometries, {covariate: amount * share for covariate, amount in amounts.items()})


def _sizes(features: gpd.GeoDataFrame) -> pd.DataFrame:
    """Footprint, floors and floor area of every building, each worked out from the others where it is missing."""
    given = features.reindex(columns=["floors", "height_m", "floor_area_m2", "footprint_m2"]).astype(float)
    given = given.where(given > 0)
    footprint = given.footprint_m2.fillna(features.area.replace(0, np.nan))
    floors = given.floors.fillna(given.height_m / FLOOR_HEIGHT_M).fillna(given.floor_area_m2 / footprint)
    floors = floors.fillna(floors.median()).fillna(1).clip(lower=1)
    footprint = footprint.fillna(given.floor_area_m2 / floors)
    footprint = footprint.fillna(footprint.median()).fillna(TYPICAL_FOOTPRINT_M2)
    floor_area = given.floor_area_m2.fillna(footprint * floors)
    return pd.DataFrame({"footprint_m2": footprint, "floors": floors, "floor_area_m2": floor_area})
