"""The papers' own validation of a run, ready to show."""

import numpy as np
import pandas as pd

from popengine.evaluation.metrics import density_groups
from popengine.messages import N_, _
from popengine.methods.descriptions import MEMBER_LABELS
from popengine.methods.scores import score_table
from popengine.runs.run import Run

SCORE_TABLES = {
    "town_scores": N_("The PopSE paper's test: people in the hidden units of 15% of the parents"),
    "log_density_scores": N_("The PopSE paper's test: natural logarithm of density"),
    "log_people_scores": N_("The Yuxi paper's 10-fold test: base-10 logarithm of people"),
}
PARTS = {"train": N_("Training"), "test": N_("Test")}
DENSITIES = {
    "all": N_("All units"),
    "low": N_("Low density"),
    "middle": N_("Middle density"),
    "high": N_("High density"),
}
MEASURES = {"mae": "MAE", "mse": "MSE", "rmse": "RMSE", "r2": "R²"}


def member_label(name: str) -> str:
    return _(MEMBER_LABELS.get(name, name))


def paper_tables(run: Run) -> dict[str, pd.DataFrame]:
    """The tables by title, in the current language. Methods that are not from a paper have none."""
    tables = {}
    for name, title in SCORE_TABLES.items():
        if name in run.tables:
            scores = run.sql("FROM query_table(?)", name)
            labels = {_("Model"): scores.model.map(member_label), _("Part"): scores.part.map(PARTS).map(_)}
            measures = ["mae", "mse", "rmse", "r2"] if name == "log_people_scores" else ["mae", "rmse", "r2"]
            tables[_(title)] = _shown(labels, scores, measures)
    if "cross_predictions" in run.tables:
        scores = comparison_scores(cross_predictions(run))
        labels = {_("Estimate"): scores.estimator, _("Group"): scores.density.map(DENSITIES).map(_)}
        tables[_("The Yuxi paper's comparison: fitted lines, logarithm on logarithm")] = _shown(labels, scores, ["r2"])
    return tables


def cross_predictions(run: Run) -> pd.DataFrame:
    """Each unit's count beside its raw 3-fold prediction and beside each reference grid's sum."""
    units = run.sql("SELECT unit, name, population, area_km2 FROM units WHERE population > 0")
    for density, chosen in density_groups(units.population.to_numpy(), units.area_km2.to_numpy()).items():
        units.loc[chosen, "density"] = density
    estimates = run.sql(
        """SELECT ? AS estimator, unit, people FROM cross_predictions
        UNION ALL SELECT estimator, unit, people FROM holdout WHERE basis = 'published'""",
        _("Stack, 3-fold predictions"),
    )
    return estimates[estimates.people.between(0, np.inf, "neither")].merge(units, on="unit")


def comparison_scores(points: pd.DataFrame) -> pd.DataFrame:
    """As in the paper, R² is that of the fitted line."""
    pairs = {
        (str(estimator), str(density)): (np.log10(group.population.to_numpy()), np.log10(group.people.to_numpy()))
        for estimator, own in points.groupby("estimator", sort=False)
        for density, group in [("all", own), *own.groupby("density", sort=False)]
    }
    return score_table(pairs, ["estimator", "density"], ["line_r2", "slope"]).rename(columns={"line_r2": "r2"})


def _shown(labels: dict[str, pd.Series], scores: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    numbers = {MEASURES[name]: scores[name] for name in measures} | {_("Slope"): scores.slope}
    return pd.DataFrame(labels | {_("Predictions"): scores.units} | numbers).round(3)
