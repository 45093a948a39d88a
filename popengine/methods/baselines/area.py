"""The baseline that spreads people evenly."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.methods.interface import Counts, Model
from popengine.region import Settings


class Even:
    """A method with nothing to learn, and so its own model."""

    def __init__(self, study: Study, settings: Settings) -> None:
        pass

    def fit(self, counts: Counts) -> Model:
        return self

    def weights(self, cells: Cells) -> NDArray[np.float64]:
        return np.ones(len(cells))

    def findings(self, model: Model, counts: Counts) -> dict[str, pd.DataFrame]:
        return {}
