"""The members of the stack. Each loses badly somewhere, so a blend is steadier than any one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from popengine.covariates.covariate import Covariate
from popengine.messages import N_
from popengine.methods.cells.boosting import Boosting, fit_trees
from popengine.methods.cells.curves import STEPS, Scales, curve_sums, fit_curves
from popengine.methods.cells.model import Member
from popengine.methods.cells.totals import Floats, Totals
from popengine.methods.cells.training import Training

OTHER_COVARIATE_SD = 0.4
"""The room that a covariate's curve has, beside that of one that marks presence."""


@dataclass(frozen=True)
class Recipe:
    power: float
    """How far it starts from the rates: 0 for flat weights, 1 for the rates themselves."""
    curve_sd: float
    """The room that its curves have together, in logs."""
    reach_cells: float | None
    """The widest neighbourhood that its trees see; None for no trees."""
    weight: float
    """Its weight in the blend until the inner folds show otherwise."""


CURVES, RATES, LOCAL, WIDE = (
    N_("Curves"),
    N_("Rates with curves"),
    N_("Trees on the cell"),
    N_("Trees on neighbourhoods"),
)
WITH_BUILDINGS = {
    CURVES: Recipe(0.85, 0.5, None, 0.35),
    RATES: Recipe(1.0, 0.25, None, 0.35),
    LOCAL: Recipe(0.8, 0.0, 1.6, 0.2),
    WIDE: Recipe(0.9, 0.0, np.inf, 0.1),
}
WITHOUT_BUILDINGS = {
    CURVES: Recipe(0.0, 1.4, None, 0.45),
    RATES: Recipe(0.8, 1.0, None, 0.2),
    LOCAL: Recipe(0.5, 0.0, 0.7, 0.27),
    WIDE: Recipe(0.3, 0.0, np.inf, 0.08),
}
REFINING = {
    CURVES: Recipe(0.8, 0.8, None, 0.08),
    RATES: Recipe(1.0, 0.3, None, 0.17),
    LOCAL: Recipe(1.0, 0.0, 0.7, 0.55),
    WIDE: Recipe(1.0, 0.0, np.inf, 0.2),
}


def recipes_for(inputs: Sequence[Covariate], *, only_buildings: bool) -> dict[str, Recipe]:
    """The more directly the layers count people, the closer the members keep to the rates."""
    if any(found.role == "population" for found in inputs):
        return REFINING
    return WITH_BUILDINGS if only_buildings else WITHOUT_BUILDINGS


@dataclass(frozen=True)
class Lesson:
    """All that a member learns from."""

    training: Training
    totals: Totals
    inputs: Sequence[Covariate]
    cell_size_m: float
    rates: Floats
    expected: Floats
    """Each piece's people per cell by the rates alone."""
    scales: Scales
    ranks: NDArray[np.float32]
    seed: int

    def fit(self, recipe: Recipe, boosting: Boosting) -> tuple[Member, Floats]:
        """The member, and its sums over the units after each of its trees."""
        starts = self.training.starts
        mass = self.training.area * self.expected**recipe.power
        presence = np.array([found.presence for found in self.inputs])
        steps, level = np.zeros((len(presence), STEPS)), np.log(self.totals.scale(self.training.sums(mass)))
        if recipe.curve_sd:
            sd = np.where(presence, 1, OTHER_COVARIATE_SD)
            steps, level = fit_curves(self.ranks, sd * recipe.curve_sd / np.linalg.norm(sd), starts, mass, self.totals)
        mass = mass * np.exp(level + curve_sums(self.ranks, steps))
        member = Member(recipe.power, level, steps)
        if recipe.reach_cells is None:
            return member, self.training.sums(mass)[None]
        used = np.array([found.radius_m <= recipe.reach_cells * self.cell_size_m for found in self.inputs])
        trees, sums = fit_trees(self.ranks, presence, used, starts, mass, self.totals, boosting, self.seed)
        return replace(member, trees=trees), sums
