"""The parts of the papers' own tests that compare a run with its reference grids."""

import numpy as np
import pandas as pd

from popengine.evaluation.metrics import DENSITIES, density_groups
from popengine.evaluation.references import people_in
from popengine.methods.scores import score_table
from popengine.runs.run import Run


def reference_town_scores(run: Run) -> pd.DataFrame:
    """Each reference grid, as published, on the towns that PopSE's test hid."""
    pairs = {}
    if "test_towns" in run.tables:
        towns = run.shapes().loc[run.sql("FROM test_towns").unit]
        for name, path in run.references.items():
            pairs[name,] = towns.population.to_numpy(), people_in(path, towns.geometry)
    return score_table(pairs, ["model"], ["mae", "rmse", "r2", "slope"])


def cross_predictions(run: Run) -> pd.DataFrame:
    """Each unit's count beside Yuxi's raw 3-fold prediction (with no `estimator`) and each reference grid's sum."""
    units = run.sql("SELECT unit, population, area_km2 FROM units WHERE population > 0")
    for density, chosen in density_groups(units.population.to_numpy(), units.area_km2.to_numpy()).items():
        units.loc[chosen, "density"] = density
    estimates = run.sql(
        """SELECT NULL AS estimator, unit, people FROM cross_predictions
        UNION ALL SELECT estimator, unit, people FROM holdout WHERE basis = 'published'"""
    )
    return estimates[estimates.people.between(0, np.inf, "neither")].merge(units, on="unit")


def cross_prediction_scores(points: pd.DataFrame) -> pd.DataFrame:
    """As in the paper, R² is that of the fitted line."""
    pairs = {}
    for estimator, own in points.groupby("estimator", sort=False):
        for density in ("all", *DENSITIES):
            group = own if density == "all" else own[own.density == density]
            pairs[str(estimator), density] = np.log10(group.population.to_numpy()), np.log10(group.people.to_numpy())
    return score_table(pairs, ["estimator", "density"], ["line_r2", "slope"]).rename(columns={"line_r2": "r2"})
