"""People per building, per place, per metre of road and per class of land, which add up to a cell's first estimate."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
from scipy import sparse

from popengine.covariates.buildings import LATER, Buildings
from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.methods.cells.totals import LEVEL_SD, Floats, Totals, fit_totals

# What is believed before the census is seen: rates relative to one another, and how far each may be from that, in logs.
USE_RATES = {"mixed": 0.7, "unknown": 0.7, "other": 0.1, LATER: 0.1}
UNBUILT_RATE = 0.002
BARE_LAND_SHARE = 0.02
BESIDE_GRID_SHARE = 0.001
"""The share of people first given to each other layer, where a population grid is being refined."""
LAYER_SD, CATEGORY_SD, GROUP_SD, USE_SD, STEP_SD, TREND_SD = 1.0, 1.5, 0.4, 0.5, 0.3, 0.2
KNOTS = {"footprint_m2": np.arange(4.0, 13), "floors": np.arange(0, 5.6, 0.5)}
"""In powers of two."""


@dataclass(frozen=True)
class Terms:
    """What can have a rate: some covariates, bare land, and the types of each building layer."""

    covariates: tuple[str, ...]
    building_layers: tuple[str, ...]

    @classmethod
    def of(cls, study: Study) -> "Terms":
        buildings = tuple(name for name, layer in sorted(study.layers.items()) if layer.kind == "buildings")
        own = [found for found in study.covariates.values() if found.layer not in buildings]
        split = {found.layer for found in own if found.part}
        here = [
            found
            for found in own
            if not found.radius_m and (found.part or (found.presence and found.layer not in split))
        ]
        around = [
            found for found in own if found.presence and not found.part and found.radius_m > study.grid.transform.a
        ]
        return cls(tuple(found.name for found in here + around), buildings)

    def sums(self, cells: Cells, rows: sparse.csr_array) -> sparse.csr_array:
        """Rows by terms, for rows that each take some share of the cells."""
        dense = [*(rows @ np.fmax(cells.column(name), 0) for name in self.covariates), rows.sum(axis=1)]
        types = (rows @ cells.building_types(layer).T for layer in self.building_layers)
        return sparse.hstack([sparse.csr_array(np.column_stack(dense)), *types], format="csr")

    def people(self, cells: Cells, rates: Floats) -> Floats:
        """Each cell's terms times their rates."""
        people, start = np.full(len(cells), rates[len(self.covariates)]), len(self.covariates) + 1
        for name, rate in zip(self.covariates, rates, strict=False):
            people += rate * np.fmax(cells.column(name), 0)
        for amounts in map(cells.building_types, self.building_layers):
            people += rates[start : start + amounts.shape[0]] @ amounts
            start += amounts.shape[0]
        return people

    def table(self, study: Study) -> pd.DataFrame:
        """A row for each term, in order: its `covariate` or building type, and what is believed of it.

        The terms of one `source` are first given a `share` of the people together, each at its `prior` relative rate.
        A `direct` term counts homes or people itself, and an `indoors` one should have a building near it.
        """
        covariates = [study.covariates[name] for name in self.covariates]
        plain = pd.DataFrame(
            [
                (
                    each.name,
                    each.layer,
                    each.layer + " around" * bool(each.radius_m),
                    each.role == "population",
                    1.0 if each.presence else UNBUILT_RATE,
                )
                for each in covariates
            ]
            + [("", "", "", False, 1.0)],
            columns=["covariate", "layer", "source", "direct", "prior"],
        )
        types = [
            cast(Buildings, stored.source).types.assign(
                layer=stored.name,
                source=stored.name,
                direct=True,
                prior=lambda types: types.group.map(USE_RATES).fillna(1.0),
            )
            for stored in study.stored
            if stored.name in self.building_layers
        ]
        texts = ["layer", "covariate", "group", "use", "source"]
        table = pd.concat([plain, *types], ignore_index=True).reindex(columns=[*texts, *KNOTS, "direct", "prior"])
        other_share = BESIDE_GRID_SHARE if plain.direct.any() else 1.0
        share = np.select([table.direct, table.layer == ""], [1.0, BARE_LAND_SHARE * other_share], other_share)
        here = [each.name for each in covariates if each.presence and not each.radius_m]
        kinds = table.layer.map({name: layer.kind for name, layer in study.layers.items()})
        indoors = table.covariate.isin(here) & kinds.isin(["pois", "areas", "classes"])
        return table.astype(dict.fromkeys(texts, "string")).assign(share=share, indoors=indoors)


def fit_rates(table: pd.DataFrame, amounts: sparse.csr_array, totals: Totals) -> Floats:
    """Each term's rate, from units by terms of `amounts`. Rare terms keep close to the rate of their kind."""
    size = totals.weight @ amounts
    source_size = (table.prior * size).groupby(table.source).transform("sum").replace(0, np.inf)
    prior = (table.prior * table.share / source_size).to_numpy()
    prior = prior * totals.scale(amounts @ prior)
    design = _design(table, prior * size)

    def sums(parameters: Floats) -> tuple[Floats, Floats]:
        rates = prior * np.exp(design @ parameters)
        return amounts @ rates, amounts @ (design * rates[:, None])

    return prior * np.exp(design @ fit_totals(sums, design.shape[1], totals))


def _design(table: pd.DataFrame, people: Floats) -> Floats:
    """Terms by parameters: how each log rate departs from its prior."""
    building = table.group.notna().to_numpy()
    kind = table.source + (~building & (table.prior < 1)).astype(str)
    factors = {
        LAYER_SD: kind,
        CATEGORY_SD: table.covariate,
        GROUP_SD: table.layer + table.group,
        USE_SD: table.layer + table.group + table.use,
    }
    columns = [
        np.full((len(table), 1), LEVEL_SD),
        *(pd.get_dummies(labels).to_numpy(float) * sd for sd, labels in factors.items()),
    ]
    for key, knots in KNOTS.items() if people[building].any() else ():
        steps = np.clip((np.log2(table[key].to_numpy(float))[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
        steps = np.nan_to_num(steps - np.average(steps[building], axis=0, weights=people[building]))
        columns += [steps * STEP_SD, steps @ np.diff(knots)[:, None] * TREND_SD]
    return np.hstack(columns)
