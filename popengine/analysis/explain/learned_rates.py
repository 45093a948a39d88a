"""The rates that the `cells` method learned, in units that a planner knows."""

import numpy as np
import pandas as pd

from popengine.covariates.buildings import SIZE_POWER
from popengine.covariates.labels import category_label, layer_label
from popengine.messages import _
from popengine.runs.covariates import covariate_labels
from popengine.runs.run import Run

SIZES_M2 = {
    "< 100 m²": 100,
    "100–300 m²": 300,
    "300–1,000 m²": 1000,
    "1,000–3,000 m²": 3000,
    "> 3,000 m²": np.inf,
}


def building_rates(run: Run) -> pd.DataFrame:
    """People per 100 m² of floor, by use and size of building: the median over its types. The fullest use is first."""
    types = run.sql("SELECT layer, use, footprint_m2 * floors AS floor_m2, rate FROM rates WHERE floors > 0")
    if types.empty:
        return pd.DataFrame()
    uses = types.use.map(lambda use: category_label(use) if use else _("unknown"))
    if types.layer.nunique() > 1:
        uses = types.layer.map(layer_label) + ": " + uses
    sizes = pd.cut(types.floor_m2, [0, *SIZES_M2.values()], labels=list(SIZES_M2))
    rates = (100 * types.rate * types.floor_m2 ** (SIZE_POWER - 1)).groupby([uses, sizes]).median().unstack()
    return rates.loc[rates.mean(axis=1).sort_values(ascending=False).index]


def land_rates(run: Run) -> pd.Series:
    """People per hectare of each class of land, largest first."""
    rates = run.sql(
        """SELECT name, rate FROM rates JOIN covariates ON name = covariate
        WHERE measure IN ('share', 'built share') AND radius_m = 0 AND rate > 0 ORDER BY rate DESC, name"""
    )
    return rates.rate.set_axis(rates.name.map(covariate_labels(run))) * 1e4 / run.record.region.cell_size_m**2
