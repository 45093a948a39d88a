"""The hold-out: hide the finest counts of some parents, learn from what is left, and estimate the hidden units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from popengine.allocation import Pieces, choose_basis
from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.grid.sharing import share_by_weight
from popengine.inputs.census.units import Census
from popengine.methods import METHODS
from popengine.methods.interface import Method, Model
from popengine.methods.visible_counts import MIN_GROUPS, made_groups, visible_counts
from popengine.parallel import Workers, in_background
from popengine.region import Settings

ROTATIONS = 3


@dataclass(frozen=True)
class HoldOut:
    """Each unit's people as estimated while only the total of its group was known."""

    group: NDArray[np.int64]
    """Each unit's hidden parent, or -1 where it is not scored."""
    estimates: dict[str, NDArray[np.float64]]
    made_groups: bool
    """True when the census has too few parents, so that the groups were made of neighbours."""


def with_baselines(method: Method, study: Study, settings: Settings) -> dict[str, Method]:
    """A run's method, then each baseline with its default settings."""
    baselines = [name for name, other in METHODS.items() if other.as_baseline and name != settings.method]
    return {settings.method: method} | {
        name: METHODS[name].load()(study, Settings(method=name, seed=settings.seed)) for name in baselines
    }


def hold_out(study: Study, census: Census, methods: Mapping[str, Method], seed: int) -> HoldOut | None:
    """Score every unit once for the first method and its baselines, or nothing in a region too small to have groups."""
    group, made = hidden_groups(census)
    if group.max() + 1 < ROTATIONS:
        return None
    rotation = np.where(group < 0, -1, np.random.default_rng(seed).permutation(group.max() + 1)[group] % ROTATIONS)
    rotations = [visible_counts(census, np.where(rotation == turn, group, -1)) for turn in range(ROTATIONS)]
    people = census.units.population.to_numpy(float)
    own, *baselines = methods.values()
    # A method may use all the threads itself. The baselines use none, and so are fitted side by side.
    with in_background(lambda: [list(Workers().map(each.fit, rotations)) for each in baselines]) as fitted:
        models = [[own.fit(counts) for counts in rotations], *fitted.result()]
    masses = study.total(_hidden_masses, list(zip(*models, strict=True)), rotation)
    estimates = {name: _shared_in_groups(mass, people, group) for name, mass in zip(methods, masses, strict=True)}
    return HoldOut(group, estimates, made)


def hidden_groups(census: Census) -> tuple[NDArray[np.int64], bool]:
    """The real parents where there are enough of them, else groups of about eight neighbours."""
    real = _of_several(census.units.parent.to_numpy())
    if real.max() + 1 >= MIN_GROUPS:
        return real, False
    return _of_several(made_groups(census.units)), True


def _of_several(group: NDArray[np.int64]) -> NDArray[np.int64]:
    """Groups numbered from 0. An only child is left out, because its parent's total gives it away."""
    scored = (group >= 0) & (np.bincount(group + 1)[group + 1] > 1)
    numbered = np.full(len(group), -1)
    numbered[scored] = np.unique(group[scored], return_inverse=True)[1]
    return numbered


def _hidden_masses(cells: Cells, models: Sequence[Sequence[Model]], rotation: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each cell is weighed only by the models that its units were hidden from. `models` is turns by methods."""
    masses = np.zeros((len(models[0]), 5, len(rotation)))
    for turn, of_turn in enumerate(models):
        hidden = rotation == turn
        if len(part := cells.subset(hidden @ cells.overlap > 0)):
            masses += [Pieces.of(part, model.weights(part), hidden).masses(len(rotation)) for model in of_turn]
    return masses


def _shared_in_groups(
    masses: NDArray[np.float64], people: NDArray[np.float64], group: NDArray[np.int64]
) -> NDArray[np.float64]:
    scored = np.flatnonzero(group >= 0)
    within = group[scored]
    basis, _total = choose_basis(np.stack([np.bincount(within, mass[scored]) for mass in masses]))
    estimates = np.full(len(group), np.nan)
    totals = np.bincount(within, people[scored]).astype(float)
    estimates[scored] = share_by_weight(masses[basis[within], scored], within, totals)
    return estimates
