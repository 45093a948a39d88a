"""What `popse` and `forest` share: they learn log density from unit means, and apply it to cells."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from popengine.covariates.cells import Cells
from popengine.covariates.covariate import Covariate
from popengine.covariates.study import Study
from popengine.messages import N_, _
from popengine.methods.explanations import explanation_tables
from popengine.methods.interface import Counts
from popengine.methods.stacking.stack import Stack
from popengine.methods.urban import unit_people, urban_units
from popengine.region import Settings

MAX_LOG_DENSITY = 50
"""A meta-model fitted on few units can predict wildly, and weights must stay finite."""
UNINHABITED = N_("No layer shows a sign of people in the cell, so this method leaves it empty.")


@dataclass(frozen=True)
class DensityModel:
    weight_terms: list[Covariate]
    stack: Stack
    inhabited_only: bool

    def weights(self, cells: Cells) -> NDArray[np.float64]:
        chosen = cells.inhabited if self.inhabited_only else np.ones(len(cells), bool)
        weights = np.zeros(len(cells))
        weights[chosen] = self.weigh(self.term_values(cells.subset(chosen)))
        return weights

    def term_values(self, cells: Cells) -> NDArray[np.float32]:
        return cells.values([covariate.name for covariate in self.weight_terms])

    def weigh(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        return density(self.stack.predict(values))

    def why_empty(self, cell: Cells) -> str:
        return _(UNINHABITED)


def density(log_density: NDArray) -> NDArray[np.float64]:
    return np.exp(np.clip(log_density, -MAX_LOG_DENSITY, MAX_LOG_DENSITY))


class DensityMethod:
    """The training rows, and the explanations of a model that was fitted on them."""

    inhabited_only: bool

    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings = study, settings
        self.names = [name for name, covariate in study.covariates.items() if covariate.basic]
        self.covariates = [study.covariates[name] for name in self.names]
        self.sums = study.unit_sums(self.names, inhabited=self.inhabited_only)

    @classmethod
    def restored(cls, study: Study, settings: Settings, tables: Mapping[str, pd.DataFrame]) -> DensityModel:
        covariates = [study.covariates[name] for name in tables["stack_inputs"].covariate]
        return DensityModel(covariates, Stack.from_tables(tables), cls.inhabited_only)

    def rows(self, members: sparse.csr_array, people: NDArray) -> tuple[NDArray, NDArray, NDArray[np.bool_]]:
        """The covariates' means and the logarithm of people per hectare, for the rows that have people and an area."""
        area_ha = members @ self.sums.cells * self.study.grid.transform.a**2 / 1e4
        usable = (people > 0) & (area_ha > 0)
        return self.sums.means(members)[usable].T, np.log(people[usable] / area_ha[usable]), usable

    def findings(self, model: DensityModel, counts: Counts) -> dict[str, pd.DataFrame]:
        each_unit = sparse.eye_array(len(self.study.units), format="csr")
        values, target, usable = self.rows(each_unit, unit_people(counts))
        if not usable.any():
            return {}
        rows = pd.DataFrame(values.T, pd.Index(np.flatnonzero(usable), name="unit"), self.names)
        urban = urban_units(self.study, counts, self.settings)[usable]
        return model.stack.tables(self.names) | explanation_tables(model.stack, rows, urban, target, self.settings.seed)
