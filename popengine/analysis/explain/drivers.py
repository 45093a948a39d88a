"""What drives a run's estimate, read from the tables that `methods.explanations` wrote.

Each table that has covariates or members names them plainly, in a column `label`.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from popengine.covariates.covariate import Covariate
from popengine.covariates.labels import layer_label
from popengine.messages import _
from popengine.methods import METHODS
from popengine.methods.descriptions import member_label
from popengine.runs.run import Run

SWARM_ROWS = 160
"""A browser takes about a second to draw 3,000 dots."""
_IN_SETTING = "JOIN explained USING (row) WHERE $1 IN ('all', CASE WHEN urban THEN 'urban' ELSE 'rural' END)"


def explains_units(run: Run) -> bool:
    """Whether the explained rows are census units, and not sampled cells."""
    return "explained" in run.tables and "unit" in run.sql("FROM explained LIMIT 0")


def labelled(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    labels = {name: term.label() for name, term in _terms(run, table).items()}
    return table.assign(label=table.covariate.map(labels).map(_capitalised))


def _terms(run: Run, table: pd.DataFrame) -> dict[str, Covariate]:
    """The covariates in a table. A method's own are named by their measure, after their layer if they have one."""
    stored = run.sql("SELECT name, layer, measure, detail, radius_m FROM covariates").itertuples(index=False)
    known = {name: Covariate(*parts) for name, *parts in stored}
    return {name: known.get(name) or Covariate(*name.rpartition(" / ")[::2]) for name in table.covariate.unique()}


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def importance(run: Run) -> pd.DataFrame:
    """Permutation importance by setting, model and covariate."""
    return labelled(run, run.sql("FROM importance"))


def shap(run: Run, model: str, setting: str) -> pd.DataFrame:
    query = f"SELECT covariate, row, value, shap FROM shap {_IN_SETTING} AND model = $2 ORDER BY ALL"
    return labelled(run, run.sql(query, setting, model))


def meta_shap(run: Run, setting: str) -> pd.DataFrame:
    """The meta-model's SHAP values, whose covariates are the members' predictions."""
    table = run.sql(f"SELECT member, row, value, shap FROM meta_shap {_IN_SETTING} ORDER BY ALL", setting)
    return table.assign(label=table.member.map(member_label))


def ranking(values: pd.DataFrame) -> pd.Series:
    """The mean absolute SHAP value by label, largest first."""
    return values.shap.abs().groupby(values.label).mean().sort_values(ascending=False, kind="stable")


def swarm(values: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    """A sample of SHAP values, each with its `height` in a beeswarm and the `level` of its value, from 0 to 1."""
    rows = values.row.unique()
    points = values[values.label.isin(labels) & values.row.isin(rows[:: len(rows) // SWARM_ROWS + 1])]
    piles = points.groupby([points.label, (points.shap * 60 / (np.ptp(points.shap) or 1)).round()])
    place = piles.cumcount() - (piles.shap.transform("size") - 1) / 2
    spread = 0.38 * place / place.abs().groupby(points.label).transform("max").clip(lower=4)
    return points.assign(
        height=labels.get_indexer(points.label) + spread, level=points.groupby("label").value.rank(pct=True)
    )


def learner_scores(run: Run) -> pd.DataFrame:
    """Each learner's `weight`, with its `rmse` and `r2` in the paper's test, and those of the whole model."""
    members = run.sql("SELECT member AS model, weight FROM members")
    for table in list(METHODS[run.record.region.model.method].paper_tests)[-1:]:
        if table in run.tables:
            scores = run.sql("SELECT model, rmse, r2 FROM query_table(?) WHERE part = 'test'", table)
            members = scores.merge(members, how="left")
    return members.assign(model=members.model.map(member_label))


def by_layer(run: Run, values: pd.DataFrame) -> pd.Series:
    """Each layer's share of all the pushes, in per cent, largest first. A covariate of no layer stands for itself."""
    layers = {name: layer_label(term.layer) for name, term in _terms(run, values).items() if term.layer}
    pushes = values.assign(label=values.covariate.map(layers).fillna(values.label))
    sizes = ranking(pushes.groupby(["label", "row"]).shap.sum().reset_index())
    return 100 * sizes / (sizes.sum() or 1)


def nearby_together(run: Run, values: pd.DataFrame) -> pd.DataFrame:
    """One `label` for all the radii of a covariate. It has their summed `shap`, and the `value` of the strongest."""
    nearby = {
        name: _capitalised(_("{covariate}, nearby", covariate=replace(term, radius_m=0).label()))
        for name, term in _terms(run, values).items()
        if term.radius_m
    }
    values = labelled(run, values)
    labels = values.covariate.map(nearby)
    strength = values.shap.abs().groupby(values.covariate).transform("mean")
    ranked = values.assign(label=labels.fillna(values.label)).loc[strength.sort_values(ascending=False).index]
    return ranked.groupby(["label", "row"], as_index=False).agg(value=("value", "first"), shap=("shap", "sum"))
