"""The baseline that a GIS user would make in five minutes."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.covariates.buildings import FLOOR_AREA, FOOTPRINT
from popengine.covariates.cells import Cells
from popengine.covariates.from_vectors import BUILT_SHARE
from popengine.covariates.study import Study
from popengine.methods.interface import Counts, Model
from popengine.region import Settings


class ByHand:
    """Weights are the buildings' floor area or footprint, or else the built share. It has nothing to learn."""

    def __init__(self, study: Study, settings: Settings) -> None:
        own = [covariate for covariate in study.covariates.values() if not covariate.radius_m]
        buildings = {each.layer: each.name for size in (FOOTPRINT, FLOOR_AREA) for each in own if each.measure == size}
        self.names = list(buildings.values()) or [each.name for each in own if each.measure == BUILT_SHARE]

    def fit(self, counts: Counts) -> Model:
        return self

    def weights(self, cells: Cells) -> NDArray[np.float64]:
        weights = cells.values(self.names).sum(axis=0) if self.names else cells.habitable
        return weights.astype(np.float64)

    def findings(self, model: Model, counts: Counts) -> dict[str, pd.DataFrame]:
        return {}
