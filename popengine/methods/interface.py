"""The interface of a method: it is fitted on census counts, and its model gives each cell a weight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from popengine.region import Settings

if TYPE_CHECKING:
    from popengine.covariates.cells import Cells
    from popengine.covariates.covariate import Covariate
    from popengine.covariates.study import Study


@dataclass(frozen=True)
class Counts:
    """The counts that a fit may see. Each row is a set of census units with their people together."""

    members: sparse.csr_array
    """Rows by census units, 1 where the unit belongs to the row."""
    people: NDArray[np.float64]
    finest: NDArray[np.bool_]
    """The rows that hold no other row. They cover each census unit once; the others are coarser levels."""


class Model(Protocol):
    """A fitted method. It is pickled to reach Dask's workers."""

    def weights(self, cells: "Cells") -> NDArray[np.float64]:
        """A finite weight of 0 or more for each cell, as if the whole cell lay in the census."""


class StoredModel(Model, Protocol):
    """A model that was read back from its run, to explain a cell."""

    @property
    def weight_terms(self) -> Sequence["Covariate"]:
        """What a weight depends on. Each term belongs to one layer, or to none."""

    def term_values(self, cells: "Cells") -> NDArray[np.float32]:
        """Terms by cells, for cells that have a weight."""

    def weigh(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        """The weight of each column of terms, which may mix those of several cells."""

    def why_empty(self, cell: "Cells") -> str:
        """A sentence on one cell that has no weight."""


class Method(Protocol):
    """A way to learn weights.

    It is built once for a run, and does there the passes over the tiles that need no counts. The final fit and the
    hold-out's fits then share that work. It never reads the census's population except through `Counts`.
    """

    def __init__(self, study: "Study", settings: Settings) -> None: ...

    def fit(self, counts: Counts) -> Model: ...

    def findings(self, model: Model, counts: Counts) -> dict[str, pd.DataFrame]:
        """Tables for the run's database that judge and explain a fitted model. They never change the grid."""


class LearningMethod(Method, Protocol):
    @staticmethod
    def restored(study: "Study", settings: Settings, tables: Mapping[str, pd.DataFrame]) -> StoredModel:
        """The model that wrote these findings. Raises KeyError if they do not hold it."""
