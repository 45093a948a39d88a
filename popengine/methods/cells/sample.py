"""The cells that the model learns from: a bounded sample, drawn in each unit and towards likely cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from popengine.covariates.cells import Cells
from popengine.covariates.study import Study, UnitSums
from popengine.grid.neighbours import centres, neighbour_groups
from popengine.methods.cells.totals import Floats, Totals
from popengine.methods.interface import Counts

SAMPLE_CELLS = 30_000
MIN_CELLS_PER_UNIT = 60
MAX_UNITS = 2000
BLOCK_UNITS = 100
EVEN_SHARE = 0.3
"""The part of a unit's sample that is spread evenly; the rest follows the presence covariates."""
NEARBY_CELLS = 1.5
SPREAD = np.array([0.7548776662466927, 0.5698402909980532])
"""Multiples of these, by column and row, fill the unit interval evenly and leave no clumps on the map."""


@dataclass(frozen=True)
class Sample:
    """Pieces of cells, each in one unit."""

    unit: NDArray[np.int64]
    xy: Floats
    area: Floats
    """The habitable cells that each piece stands for."""
    values: NDArray[np.float32]
    """Covariates by pieces."""
    buildings: sparse.csr_array
    """Pieces by the building types of all layers."""
    drawn: NDArray[np.bool_]
    """For each unit, whether it was sampled at all."""

    def take(self, pieces: NDArray[np.int64]) -> "Sample":
        values = self.values.take(pieces, axis=1)
        return Sample(
            self.unit[pieces], self.xy[:, pieces], self.area[pieces], values, self.buildings[pieces], self.drawn
        )


@dataclass(frozen=True)
class TrainingData:
    """The finest counts that may be seen, each with its sampled pieces. Coarser levels would add nothing to them."""

    totals: Totals
    sample: Sample
    """Sorted by count."""
    count_of_unit: NDArray[np.int64]
    starts: NDArray[np.int64]
    """Where each count's pieces begin."""

    @classmethod
    def of(cls, sample: Sample, counts: Counts) -> "TrainingData | None":
        """None when no sampled cell lies in a unit with people."""
        members, people = counts.members[counts.finest], counts.people[counts.finest]
        count_of_unit = (members.T @ np.arange(len(people))).astype(np.int64)
        used = (np.bincount(count_of_unit[sample.unit], minlength=len(people)) > 0) & (members @ ~sample.drawn == 0)
        if not people[used].any():
            return None
        # All the counts that cannot be used become one with no weight, so that a very large census costs nothing.
        kept, count = np.unique(np.where(used, np.arange(len(people)), len(people)), return_inverse=True)
        count_of_unit = count[count_of_unit]
        sample = sample.take(np.argsort(count_of_unit[sample.unit], kind="stable"))
        starts = np.searchsorted(count_of_unit[sample.unit], np.arange(len(kept) + 1))
        totals = Totals.of(np.bincount(count, people).astype(np.float64), kept < len(people))
        return cls(totals, sample, count_of_unit, starts)

    @property
    def count_of_piece(self) -> NDArray[np.int64]:
        return self.count_of_unit[self.sample.unit]

    def where(self, chosen: NDArray[np.bool_]) -> "TrainingData":
        pieces = np.flatnonzero(chosen)
        return TrainingData(self.totals, self.sample.take(pieces), self.count_of_unit, pieces.searchsorted(self.starts))

    def summing(self, per_cell: NDArray[np.floating] | float = 1.0) -> sparse.csr_array:
        """Counts by pieces: a matrix that sums values times `per_cell` over all the cells of each count."""
        area = self.sample.area
        return sparse.csr_array((area * per_cell, np.arange(len(area)), self.starts), (len(self.starts) - 1, len(area)))

    def sums(self, per_cell: NDArray[np.floating] | float = 1.0) -> Floats:
        return np.bincount(self.count_of_piece, self.sample.area * per_cell, len(self.starts) - 1).astype(np.float64)

    def means(self, values: NDArray[np.floating]) -> Floats:
        """Counts by covariates, from covariates by pieces."""
        return self.summing() @ values.T / np.maximum(self.sums(), 1e-30)[:, None]

    def typical(self, count: int, per_cell: NDArray[np.floating] | float = 1.0) -> NDArray[np.int64]:
        """The positions of `count` pieces, spread in proportion to their area times `per_cell`."""
        running = np.cumsum(self.sample.area * per_cell)
        return np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])


def draw_sample(study: Study, names: Sequence[str], building_layers: Sequence[str], seed: int) -> Sample:
    """Whether a cell is drawn depends on its place and its units alone, and so not on the tiles."""
    radii_m = (0, round(NEARBY_CELLS * study.grid.transform.a))
    marks = [
        name for name, each in study.covariates.items() if each.presence and not each.part and each.radius_m in radii_m
    ]
    drawn = _drawn_units(study, seed)
    odds = _odds(study.unit_sums(marks, inhabited=False), drawn)
    shift = np.random.default_rng(seed).random()
    *columns, buildings = zip(*study.stream(_draw, names, building_layers, marks, odds, shift), strict=True)
    unit, xy, area, values = map(np.hstack, columns)
    sample = Sample(unit, xy, area, values, sparse.vstack(buildings, format="csr"), drawn)
    return sample.take(np.lexsort([*xy, unit]))


def _drawn_units(study: Study, seed: int) -> NDArray[np.bool_]:
    """All the units, or in a very large census whole blocks of neighbours."""
    if len(study.units) <= MAX_UNITS:
        return np.ones(len(study.units), bool)
    block = neighbour_groups(centres(study.units), BLOCK_UNITS)
    return np.random.default_rng(seed).permutation(block.max() + 1)[block] < MAX_UNITS // BLOCK_UNITS


def _odds(marks: UnitSums, drawn: NDArray[np.bool_]) -> Floats:
    """Units by marks: what 1 of each adds to a cell's chance of being drawn. A last column is for any cell."""
    # Every unit gets the same number of cells, with what the small ones cannot use going to the others.
    sizes = np.sort(marks.cells * drawn)
    left = (SAMPLE_CELLS - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)
    wanted = max(left.max(), MIN_CELLS_PER_UNIT) * drawn
    present = marks.sums > 0
    amounts = np.column_stack([marks.sums, marks.cells])
    shares = present * (1 - EVEN_SHARE) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    odds = np.column_stack([shares, 1 - shares.sum(axis=1)]) * wanted[:, None] / np.where(amounts > 0, amounts, 1)
    odds[marks.cells <= wanted, -1] = np.inf
    return odds


def _draw(
    cells: Cells, names: Sequence[str], building_layers: Sequence[str], marks: Sequence[str], odds: Floats, shift: float
) -> tuple[NDArray[np.int32], Floats, Floats, NDArray[np.float32], sparse.csr_array]:
    overlap = cells.overlap.tocoo()
    unit, cell, area = overlap.row, overlap.col, overlap.data * cells.habitable[overlap.col]
    chance = odds[unit, -1]
    for number, name in enumerate(marks):
        chance += odds[unit, number] * np.fmax(cells.column(name), 0)[cell]
    chance = np.minimum(chance * overlap.data, 1)
    drawn = ((SPREAD @ np.floor(cells.xy / cells.tile.transform.a) + shift)[cell] % 1 < chance) & (area > 0)
    chosen = cells.subset(cell[drawn])
    types = [sparse.csr_array((len(chosen), 0)), *(chosen.building_types(layer).T for layer in building_layers)]
    return unit[drawn], chosen.xy, area[drawn] / chance[drawn], chosen.values(names), sparse.hstack(types, format="csr")
