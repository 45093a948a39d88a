"""A fitted stack of members that each weigh cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.messages import N_
from popengine.methods.cells.curves import STEPS, Scales, curve_sums
from popengine.methods.cells.rates import Terms
from popengine.methods.cells.room import has_building, room
from popengine.methods.cells.totals import Floats
from popengine.methods.cells.trees import Trees, binned

EXPECTED = N_("First estimate, from the rates")
NEXT_TO_NOBODY = 1e-20
BLOCK_CELLS = 8192


@dataclass(frozen=True)
class Member:
    """Its log weight is `power` times that of the rates, plus its level, its curves and its trees."""

    power: float
    level: float
    steps: Floats
    trees: Trees | None = None


@dataclass(frozen=True)
class CellModel:
    inputs: tuple[str, ...]
    """`EXPECTED`, then covariates."""
    terms: Terms
    rates: pd.DataFrame
    scales: Scales
    members: dict[str, Member]
    blend: Floats
    only_buildings: bool
    """The building layer is full, so a cell with no building gets nobody."""
    unmapped: NDArray[np.int64]
    """The units that it misses all the same. They get no weight, and so are spread by area and named."""
    search: pd.DataFrame | None = None

    TABLES: ClassVar = ("members", "rates", "curves", "tree_nodes")

    @property
    def names(self) -> list[str]:
        return list(self.members)

    def weights(self, cells: Cells) -> Floats:
        weights = room(cells)
        if self.only_buildings:
            weights *= has_building(cells, self.terms.building_layers)
            weights *= cells.overlap[self.unmapped].sum(axis=0) <= cells.overlap.sum(axis=0) / 2
        some = np.flatnonzero(weights)
        whole = len(some) == len(cells)
        columns = self._columns(cells)
        for start in range(0, len(some), BLOCK_CELLS):  # Blocks stay in the processor's cache.
            block = slice(start, start + BLOCK_CELLS) if whole else some[start : start + BLOCK_CELLS]
            values = np.array([column[block] for column in columns])
            weights[block] *= np.exp(self.combine(self.member_predictions(values)))
        return weights

    def values(self, cells: Cells) -> NDArray[np.float32]:
        return np.array(self._columns(cells))

    def member_predictions(self, values: NDArray[np.float32]) -> Floats:
        ranks, expected = self.scales.ranks(values), np.log(values[0] + NEXT_TO_NOBODY)
        bins = binned(ranks)
        return np.stack(
            [
                m.power * expected + m.level + curve_sums(ranks, m.steps) + (m.trees.predict(bins) if m.trees else 0)
                for m in self.members.values()
            ]
        )

    def combine(self, predictions: Floats) -> Floats:
        return (self.blend[:, None] * predictions).sum(axis=0)

    def _columns(self, cells: Cells) -> list[NDArray[np.float32]]:
        expected = self.terms.people(cells, self.rates.rate.to_numpy())
        return [expected.astype(np.float32), *map(cells.column, self.inputs[1:])]

    def suits(self, study: Study) -> bool:
        """Whether the study has the covariates and building types that this was fitted on."""
        same_terms = self.terms == Terms.of(study) and len(self.rates) == len(self.terms.table(study))
        return same_terms and set(self.inputs[1:]) <= set(study.covariates)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The model as `TABLES` of a run's database."""
        members = self.members.items()
        knots = {
            "covariate": np.repeat(self.inputs, STEPS + 1),
            "if_missing": np.repeat(self.scales.medians, STEPS + 1),
            "knot": self.scales.knots.ravel(),
        }
        rows = [
            (name, weight, member.power, member.level)
            for (name, member), weight in zip(members, self.blend, strict=True)
        ]
        curves = [
            pd.DataFrame({"member": name, **knots, "rise": np.pad(member.steps, ((0, 0), (1, 0))).ravel()})
            for name, member in members
        ]
        nodes = [member.trees.table().assign(member=name) for name, member in members if member.trees]
        described = pd.DataFrame(rows, columns=["member", "weight", "power", "level"]).assign(
            only_buildings=self.only_buildings
        )
        return dict(zip(self.TABLES, (described, self.rates, pd.concat(curves), pd.concat(nodes)), strict=True))

    @classmethod
    def from_tables(cls, tables: Mapping[str, pd.DataFrame]) -> "CellModel":
        described, rates, curves, nodes = (tables[name] for name in cls.TABLES)
        members = {}
        for name, power, level in described[["member", "power", "level"]].itertuples(index=False):
            own, tree = curves[curves.member == name], nodes[nodes.member == name]
            steps = own.rise.to_numpy().reshape(-1, STEPS + 1)[:, 1:]
            members[name] = Member(power, level, steps, Trees.from_table(tree) if len(tree) else None)
        first = own.iloc[:: STEPS + 1]
        scales = Scales(np.array(own.knot, np.float32).reshape(-1, STEPS + 1), np.array(first.if_missing, np.float32))
        terms = Terms(tuple(filter(None, rates.covariate.dropna())), tuple(rates.layer[rates.group.notna()].unique()))
        blend, only_buildings = described.weight.to_numpy(), bool(described.only_buildings.iloc[0])
        return cls(tuple(first.covariate), terms, rates, scales, members, blend, only_buildings, np.empty(0, np.int64))
