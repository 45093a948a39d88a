"""Scores of estimates against counts that they never saw."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.evaluation.references import describe_reference, people_in
from popengine.grid.sharing import share_by_weight
from popengine.methods.scores import score_table
from popengine.region import Region

if TYPE_CHECKING:
    from popengine.evaluation.holdout import HoldOut

HELD_OUT, RESCALED, PUBLISHED = "holdout", "rescaled", "published"
EVEN_SPREAD = "area", HELD_OUT
DENSITIES = ("low", "middle", "high")
MEASURES = ("misplaced_pct", "median_error_pct", "mae", "rmse", "r2", "slope", "intercept", "log_r2")

Values = NDArray[np.float64]
Estimates = dict[tuple[str, str], Values]
"""People per unit, by estimator (a method or a reference grid) and basis."""


def evaluate(
    region: Region, units: gpd.GeoDataFrame, holdout: "HoldOut | None", references: dict[str, Path]
) -> tuple[dict[str, object], dict[str, pd.DataFrame]]:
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
    scores = scores_by_density(estimates, counted, area_km2)
    summary = {
        "method": region.model.method,
        "holdout": sizes,
        "references": {name: describe_reference(region, name) for name in references},
        "scores": json.loads(scores.to_json(orient="records")),  # NaN becomes null
    }
    return summary, {"metrics": scores, "holdout": _long_form(estimates, scored, group)}


def rescale(people: Values, area: Values, group: NDArray[np.int64], totals: Values) -> Values:
    """People scaled so that each group has its total. A group with nobody is shared by area, as in our own grids."""
    return share_by_weight(np.where(np.bincount(group, people)[group] > 0, people, area), group, totals)


def density_groups(counted: Values, area: Values) -> dict[str, NDArray[np.bool_]]:
    """All the units, then the quarter with the lowest density, the middle half, and the quarter with the highest."""
    rank = pd.Series(counted / area).rank(method="first", pct=True).to_numpy()
    density = np.searchsorted([0.25, 0.75], rank)
    return {"all": density >= 0} | {name: density == number for number, name in enumerate(DENSITIES)}


def scores_by_density(estimates: Estimates, counted: Values, area: Values) -> pd.DataFrame:
    groups = density_groups(counted, area)
    pairs = {
        (*key, density): (counted[chosen], people[chosen])
        for key, people in estimates.items()
        for density, chosen in groups.items()
    }
    return score_table(pairs, ["estimator", "basis", "density"], MEASURES)


def _long_form(estimates: Estimates, unit: NDArray[np.int64], group: NDArray[np.int64]) -> pd.DataFrame:
    keys = pd.DataFrame(list(estimates), columns=["estimator", "basis"], dtype="string")
    table = keys.merge(pd.DataFrame({"unit": unit, "holdout_group": group}), how="cross")
    table["people"] = np.ravel(list(estimates.values()))
    return table[["unit", "holdout_group", "estimator", "basis", "people"]]
