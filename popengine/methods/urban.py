"""What is urban and what is rural: from a building layer's `setting` column, or else by a rule."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.covariates.buildings import urban_marks
from popengine.covariates.study import Study
from popengine.methods.interface import Counts
from popengine.region import Settings

SQUARE_M = 500


def urban_buildings(buildings: pd.DataFrame, settings: Settings) -> NDArray[np.bool_]:
    """Where the layer does not say, it goes by the buildings in a 500 m square and the eight squares around it."""
    col, row = (buildings[["x", "y"]].to_numpy().T // SQUARE_M).astype(np.int64)
    row_step = 2**32
    own, squares = pd.factorize(row * row_step + col)
    counts = pd.Series(np.bincount(own), squares)
    steps = (np.arange(-1, 2)[:, None] * row_step + np.arange(-1, 2)).ravel()
    around = np.sum([counts.reindex(squares + step, fill_value=0) for step in steps], axis=0)
    dense = around / (3 * SQUARE_M / 1000) ** 2 >= settings.urban_buildings_per_km2
    marks = urban_marks(buildings)
    return np.where(marks == 0, dense[own], marks > 0)


def unit_people(counts: Counts) -> NDArray[np.float64]:
    """Each census unit's people, from counts in which nothing is hidden."""
    return counts.members[counts.finest].T @ counts.people[counts.finest]


def urban_units(study: Study, counts: Counts, settings: Settings) -> NDArray[np.bool_]:
    """A unit is what most of its marked buildings are. One that has none goes by its population density."""
    marks = [name for name, covariate in study.covariates.items() if covariate.role == "setting"]
    lead = study.unit_sums(marks, inhabited=False).sums.sum(axis=1) if marks else np.zeros(len(study.units))
    dense = unit_people(counts) >= settings.urban_people_per_km2 * study.units.area.to_numpy() / 1e6
    return np.where(lead == 0, dense, lead > 0)
