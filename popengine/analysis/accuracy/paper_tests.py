"""The papers' own validation of a run, ready to show."""

from typing import Any

import numpy as np
import pandas as pd

from popengine.messages import N_, _
from popengine.methods.explanations import WHOLE
from popengine.methods.scores import fit_scores
from popengine.region.settings import CELL_TREES, LEARNER_LABELS
from popengine.runs.run import Run

SCORE_TABLES = {
    "town_scores": N_("The PopSE paper's test: people in the hidden units of 15% of the parents"),
    "log_density_scores": N_("The PopSE paper's test: natural logarithm of density"),
    "log_people_scores": N_("The Yuxi paper's 10-fold test: base-10 logarithm of people"),
}
MEMBERS: dict[Any, str] = {**LEARNER_LABELS, WHOLE: N_("Whole model"), CELL_TREES: N_("Trees on cells")}
PARTS = {"train": N_("Training"), "test": N_("Test")}
DENSITIES = {
    "all": N_("All units"),
    "low": N_("Low density"),
    "middle": N_("Middle density"),
    "high": N_("High density"),
}
MEASURES = {"mae": "MAE", "mse": "MSE", "rmse": "RMSE", "r2": "R²"}


def member_label(name: str) -> str:
    return _(MEMBERS.get(name, name))


def method_caution(run: Run) -> str | None:
    if run.record.region.model.method != "yuxi":
        return None
    return _(
        "As published, the Yuxi method weighs each cell by a predicted logarithm. Those weights are nearly equal, "
        "so within a census unit it spreads people almost evenly over the cells that are not empty."
    )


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
        scores = comparison_scores(comparison(run))
        labels = {_("Estimate"): scores.estimator, _("Group"): scores.density.map(DENSITIES).map(_)}
        tables[_("The Yuxi paper's comparison: fitted lines, logarithm on logarithm")] = _shown(labels, scores, ["r2"])
    return tables


def comparison(run: Run) -> pd.DataFrame:
    """Each unit's count beside its raw 3-fold prediction and beside each reference grid's sum."""
    points = run.sql(
        """
        WITH ranked AS (
            SELECT unit, name, population, percent_rank() OVER (ORDER BY population / area_km2, unit) AS place
            FROM units WHERE population > 0
        ), estimates AS (
            SELECT 0 AS turn, ? AS estimator, unit, people FROM cross_predictions
            UNION ALL SELECT 1, estimator, unit, people FROM holdout WHERE basis = 'published'
        )
        SELECT estimator, name, population, people,
            CASE WHEN place < 0.25 THEN 'low' WHEN place > 0.75 THEN 'high' ELSE 'middle' END AS density
        FROM estimates JOIN ranked USING (unit) WHERE people > 0 ORDER BY turn, estimator, place
        """,
        _("Stack, 3-fold predictions"),
    )
    return points[np.isfinite(points.people)]


def comparison_scores(points: pd.DataFrame) -> pd.DataFrame:
    """As in the paper, R² is that of the fitted line."""
    rows = []
    for estimator, own in points.groupby("estimator", sort=False):
        for density, group in [("all", own), *own.groupby("density", sort=False)]:
            counted, estimated = np.log10(group[["population", "people"]].to_numpy(float).T)
            scores = fit_scores(counted, estimated)
            r2 = scores["slope"] ** 2 * counted.var() / (estimated.var() or np.nan)
            rows.append({"estimator": estimator, "density": density, **scores, "r2": r2})
    return pd.DataFrame(rows)


def _shown(labels: dict[str, pd.Series], scores: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    numbers = {MEASURES[name]: scores[name] for name in measures} | {_("Slope"): scores.slope}
    return pd.DataFrame(labels | {_("Predictions"): scores.units} | numbers).round(3)
