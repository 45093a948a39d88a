"""SHAP values taken together. They add up, so those of related covariates can be summed row by row."""

import pandas as pd

from popengine.analysis.explain.drivers import labelled, ranking
from popengine.covariates.covariate import Covariate, layer_label
from popengine.messages import _
from popengine.methods.cells.model import EXPECTED
from popengine.runs.run import Run


def by_layer(run: Run, values: pd.DataFrame) -> pd.Series:
    """Each layer's share of all the pushes, in per cent, largest first. A covariate of no layer stands for itself."""
    layers = run.sql("SELECT name, layer FROM covariates WHERE layer <> ''").set_index("name").layer
    pushes = values.assign(label=values.covariate.map(layers.map(layer_label)).fillna(values.label))
    if (first := values.covariate == EXPECTED).any() and len(shares := _first_estimate_shares(run, values)):
        parts = (
            values[first].assign(label=layer_label(name), shap=values.shap * part) for name, part in shares.items()
        )
        pushes = pd.concat([pushes[~first], *parts])
    sizes = ranking(pushes.groupby(["label", "row"]).shap.sum().reset_index())
    return 100 * sizes / (sizes.sum() or 1)


def _first_estimate_shares(run: Run, values: pd.DataFrame) -> pd.Series:
    """Each layer's mean share of the first estimate of `cells`. What no covariate gives, the buildings do."""
    rates = run.sql("SELECT layer, covariate, rate FROM rates")
    whole = values[values.covariate == EXPECTED].set_index("row").value
    terms = values.merge(rates, on="covariate")
    shares = (terms.rate * terms.value.clip(lower=0) / terms.row.map(whole)).groupby(terms.layer).sum() / len(whole)
    rest = max(1 - shares.sum() - (rates.rate[rates.layer == ""].sum() / whole).mean(), 0)
    buildings = rates.layer[rates.covariate.isna()].unique()
    shares = pd.concat([shares, pd.Series(rest, buildings) / len(buildings)])
    return shares[shares > 0] / shares.sum()


def nearby_together(run: Run, values: pd.DataFrame) -> pd.DataFrame:
    """One `label` for all the radii of a covariate. It has their summed `shap`, and the `value` of the strongest."""
    around = run.sql("SELECT name, layer, measure, detail FROM covariates WHERE radius_m > 0").itertuples(index=False)
    nearby = {name: _("{covariate}, nearby", covariate=Covariate(*parts).label()) for name, *parts in around}
    values = labelled(run, values)
    labels = values.covariate.map({name: text[:1].upper() + text[1:] for name, text in nearby.items()})
    strength = values.shap.abs().groupby(values.covariate).transform("mean")
    ranked = values.assign(label=labels.fillna(values.label)).loc[strength.sort_values(ascending=False).index]
    return ranked.groupby(["label", "row"], as_index=False).agg(value=("value", "first"), shap=("shap", "sum"))
