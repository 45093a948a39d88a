"""Scores of estimates against counts that they never saw."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.evaluation.references import describe_reference, people_in
from popengine.region import Region

if TYPE_CHECKING:
    from popengine.evaluation.holdout import HoldOut

HELD_OUT, RESCALED, PUBLISHED = "holdout", "rescaled", "published"
DENSITIES = ("low", "middle", "high")
MEASURES = ("units", "misplaced_pct", "median_error_pct", "mae", "rmse", "r2", "slope", "intercept", "log_r2")

Values = NDArray[np.float64]
Estimates = dict[tuple[str, str], Values]
"""People per unit, by estimator (a method or a reference grid) and basis."""


def evaluate(
    region: Region, units: gpd.GeoDataFrame, holdout: "HoldOut | None", references: dict[str, Path]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The content of `metrics.json`, and the database's tables `metrics` and `holdout`."""
    group = np.full(len(units), -1) if holdout is None else holdout.group
    scored = np.flatnonzero(group >= 0)
    hidden, group = units.iloc[scored], group[scored]
    counted, area_km2 = hidden.population.to_numpy(float), hidden.area.to_numpy() / 1e6
    estimates: Estimates = {}
    sizes = None
    if holdout is not None and counted.any():
        estimates = {(name, HELD_OUT): people[scored] for name, people in holdout.estimates.items()}
        for name, path in references.items():
            published = people_in(path, hidden.geometry)
            estimates[name, RESCALED] = rescale(published, area_km2, group, np.bincount(group, counted).astype(float))
            estimates[name, PUBLISHED] = published
        sizes = {
            "units": len(scored),
            "groups": len(set(group)),
            "made_groups": bool(holdout.made_groups),
            "median_area_km2": float(np.median(area_km2)),
            "median_people": float(np.median(counted)),
        }
    scores = score_table(estimates, counted, area_km2)
    summary = {
        "method": region.model.method,
        "holdout": sizes,
        "references": {name: describe_reference(region, name) for name in references},
        "scores": json.loads(scores.to_json(orient="records")),  # NaN becomes null
    }
    return summary, {"metrics": scores, "holdout": _long_form(estimates, scored, group)}


def rescale(people: Values, area: Values, group: NDArray[np.int64], totals: Values) -> Values:
    """People scaled so that each group has its total. A group with nobody is shared by area, as in our own grids."""
    weight = np.where(np.bincount(group, people)[group] > 0, people, area)
    return totals[group] * weight / np.bincount(group, weight)[group]


def score_table(estimates: Estimates, counted: Values, area_km2: Values) -> pd.DataFrame:
    """A row of measures for each estimate, over all units and over each density group."""
    rank = pd.Series(counted / area_km2).rank(method="first", pct=True).to_numpy()
    density = np.searchsorted([0.25, 0.75], rank)
    groups = {"all": density >= 0} | {name: density == number for number, name in enumerate(DENSITIES)}
    rows = [
        (estimator, basis, name, *measure(people[chosen], counted[chosen]))
        for (estimator, basis), people in estimates.items()
        for name, chosen in groups.items()
    ]
    types = dict.fromkeys(["estimator", "basis", "density"], "string") | dict.fromkeys(MEASURES, "float64")
    return pd.DataFrame(rows, columns=list(types)).astype(types | {"units": "int64"})


def measure(estimate: Values, counted: Values) -> Values:
    """The `MEASURES`, NaN where one is undefined. The line is that of the estimate fitted on the count."""
    if not len(counted):
        return np.append(0, np.full(len(MEASURES) - 1, np.nan))
    error, peopled = estimate - counted, counted > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = _covariance(counted, estimate) / counted.var()
        logs = np.log1p(counted), np.log1p(estimate)
        measures = [
            len(counted),
            50 * np.abs(error).sum() / counted.sum(),
            100 * np.median(np.abs(error[peopled]) / counted[peopled]) if peopled.any() else np.nan,
            np.abs(error).mean(),
            np.sqrt(np.mean(error**2)),
            1 - np.mean(error**2) / counted.var(),
            slope,
            estimate.mean() - slope * counted.mean(),
            _covariance(*logs) ** 2 / (logs[0].var() * logs[1].var()),
        ]
    return np.where(np.isfinite(measures), measures, np.nan)


def _covariance(first: Values, second: Values) -> np.float64:
    return np.mean((first - first.mean()) * (second - second.mean()))


def _long_form(estimates: Estimates, unit: NDArray[np.int64], group: NDArray[np.int64]) -> pd.DataFrame:
    keys = pd.DataFrame(list(estimates), columns=["estimator", "basis"], dtype="string")
    table = keys.merge(pd.DataFrame({"unit": unit, "holdout_group": group}), how="cross")
    table["people"] = np.ravel(list(estimates.values()))
    return table[["unit", "holdout_group", "estimator", "basis", "people"]]
