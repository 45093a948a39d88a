"""The papers' own tests of a run, as tables and plots."""

import pandas as pd

from popengine.analysis.accuracy.paper_tests import cross_prediction_scores, cross_predictions, reference_town_scores
from popengine.evaluation.metrics import DENSITIES
from popengine.messages import N_, _
from popengine.methods.descriptions import METHODS, member_label
from popengine.outputs.report.blocks import Block, Plot, Plots, Table, Text
from popengine.outputs.report.estimators import reference_label
from popengine.runs.run import Run

PARTS = {"train": N_("Training"), "test": N_("Test")}
DENSITY_TITLES = {
    "low": N_("Low density"),
    "middle": N_("Middle density"),
    "high": N_("High density"),
    "all": N_("All areas"),
}
MEASURES = {"mae": "MAE", "mse": "MSE", "rmse": "RMSE", "r2": "R²", "slope": N_("Slope")}
LARGE_SCORE = 100
"""Errors in people are shown whole, and those in logarithms with decimals."""


def paper_tests(run: Run) -> list[Block]:
    """Nothing for a method that is not from a paper."""
    blocks: list[Block] = []
    for name, title in METHODS[run.record.region.model.method].paper_tests.items():
        if name in run.tables:
            scores = run.sql("FROM query_table(?)", name)
            scores["model"] = scores.model.map(member_label)
            if name == "town_scores":
                scores = pd.concat([scores.drop(columns="mse"), _references_on_towns(run)])
            blocks += [
                Text(_(title)),
                _table({_("Model"): scores.model, _("Part"): scores.part.map(PARTS).map(_)}, scores),
            ]
    if "cross_predictions" in run.tables:
        blocks += _comparison_by_density(run)
    if blocks:
        about = _(
            "These follow the paper's own recipe, so they do not compare with the scores of other methods. R² is below"
            " 0 wherever giving every unit the average would do better, as when units hold similar numbers."
        )
        blocks.append(Text(about, small=True))
    return blocks


def _references_on_towns(run: Run) -> pd.DataFrame:
    scores = reference_town_scores(run)
    labels = [_("{grid}, as published", grid=reference_label(run, name)) for name in scores.model]
    return scores.assign(model=labels, part="test")


def _comparison_by_density(run: Run) -> list[Block]:
    points = cross_predictions(run)
    labels = {name: _("{grid}, as published", grid=reference_label(run, name)) for name in run.references}
    points["estimator"] = points.estimator.map(labels).fillna(_("Stack, 3-fold predictions"))
    plots = [
        Plot(
            str(estimator),
            own.population.to_numpy(),
            own.people.to_numpy(),
            groups={_(DENSITY_TITLES[density]): (own.density == density).to_numpy() for density in DENSITIES},
        )
        for estimator, own in points.groupby("estimator", sort=False)
    ]
    scores = cross_prediction_scores(points)
    return [
        Text(_("The Yuxi paper's comparison: fitted lines, logarithm on logarithm")),
        Plots(plots, logarithmic=True),
        _table({_("Estimate"): scores.estimator, _("Group"): scores.density.map(DENSITY_TITLES).map(_)}, scores),
    ]


def _table(labels: dict[str, pd.Series], scores: pd.DataFrame) -> Table:
    measures = {_(title): scores[name] for name, title in MEASURES.items() if name in scores}
    decimals = {title: 3 for title, column in measures.items() if column.abs().max() < LARGE_SCORE}
    return Table(pd.DataFrame(labels | {_("Predictions"): scores.units} | measures), decimals)
