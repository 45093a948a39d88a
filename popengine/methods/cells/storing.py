"""A fitted model as tables of a run's database, and back."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from popengine.covariates.covariate import Covariate
from popengine.methods.cells.members.curves import Curves
from popengine.methods.cells.members.gaps import Gaps, size_rows
from popengine.methods.cells.members.housing import HousingMembers
from popengine.methods.cells.members.land import CURVES, LandEstimate, LandMembers
from popengine.methods.cells.model import TREES_WEIGHT, CellModel
from popengine.methods.cells.trees import Trees
from popengine.methods.cells.trend import Trend

TYPE_COLUMNS = ["layer", "group", "use", "footprint_m2", "floors"]
GAP_RATES = ["void_rate", "thin_rate"]


def model_tables(model: CellModel) -> dict[str, pd.DataFrame]:
    members, names = model.members, [covariate.name for covariate in model.covariates]
    land = members.land
    terms = [("", "", land.bare_rate)]
    terms += [(each.layer, each.name, rate) for each, rate in zip(model.covariates, land.rates, strict=True) if rate]
    rates = pd.DataFrame(terms, columns=["layer", "covariate", "rate"])
    tables = {
        "members": pd.DataFrame(model.blend.items(), columns=["member", "weight"]),
        "tree_nodes": model.trees.table(),
        "trend": model.trend.centres,
    }
    if isinstance(members, HousingMembers):
        gaps, curves = members.gaps, {"land": land.curves, "buildings": members.curves}
        rates = pd.concat([rates, model.types.assign(rate=members.rates)])
        constants = dict(zip(GAP_RATES, gaps.rates, strict=True)) | {"m2_per_person": gaps.m2_per_person}
        tables["gaps"] = pd.DataFrame(
            {"unit": np.arange(len(gaps.unit_factors)), "factor": gaps.unit_factors} | constants
        )
    else:
        curves = {"land": land.curves, "free": members.free}
    texts = dict.fromkeys(["layer", "covariate", "group", "use"], "string")
    tables["rates"] = rates.reindex(columns=[*TYPE_COLUMNS, "covariate", "rate"]).astype(texts)
    tables["curves"] = pd.concat(each.table(names).assign(estimate=name) for name, each in curves.items())
    return tables if model.search is None else tables | {"search": model.search}


def stored_model(tables: Mapping[str, pd.DataFrame], covariates: Sequence[Covariate], cell_size_m: float) -> CellModel:
    """A KeyError means that the tables are those of another model."""
    trend, rates = Trend(tables["trend"]), tables["rates"]
    curves = {name: Curves.from_table(table) for name, table in tables["curves"].groupby("estimate")}
    of_land, types = rates[rates.covariate.notna()].set_index("covariate").rate, rates[rates.covariate.isna()]
    land_rates = np.array([of_land.get(covariate.name, 0.0) for covariate in covariates])
    land = LandEstimate(of_land[""], land_rates, curves["land"])
    members: LandMembers | HousingMembers
    if len(types):
        table = tables["gaps"]
        rows = size_rows(covariates, set(types.layer), cell_size_m)[1]
        gaps = Gaps(rows, table.m2_per_person[0], table[GAP_RATES].to_numpy()[0], table.factor.to_numpy())
        members = HousingMembers(land, types.rate.to_numpy(), curves["buildings"], gaps)
    else:
        free_weight = tables["members"].set_index("member").weight[CURVES] / (1 - TREES_WEIGHT)
        members = LandMembers(land, curves["free"], free_weight)
    trees = Trees.from_table(tables["tree_nodes"])
    return CellModel(tuple(covariates), types[TYPE_COLUMNS].reset_index(drop=True), members, trees, trend)
