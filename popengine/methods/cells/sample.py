"""The cells that the model learns from: a bounded sample, drawn in each unit and towards likely cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.grid.neighbours import centres, neighbour_groups
from popengine.methods.cells.totals import Floats, Totals
from popengine.methods.interface import Counts

SAMPLE_CELLS = 30_000
MIN_CELLS_PER_UNIT = 60
MAX_UNITS = 2000
BLOCK_UNITS = 100
MAX_WAITING = 200_000
"""Candidates, after which those that are already ruled out are dropped."""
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

    def people(self, per_cell: Floats) -> Floats:
        """The people at each piece, when those of the training counts are shared by the weights `per_cell`."""
        factors = self.totals.people * (self.totals.weight > 0) / np.maximum(self.sums(per_cell), 1e-300)
        return self.sample.area * per_cell * factors[self.count_of_piece]

    def typical(self, count: int, per_cell: NDArray[np.floating] | float = 1.0) -> NDArray[np.int64]:
        """The positions of `count` pieces, spread in proportion to their area times `per_cell`."""
        running = np.cumsum(self.sample.area * per_cell)
        return np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])


@dataclass(frozen=True)
class _Candidates:
    """Pieces that may be drawn, each with its own `area`."""

    pieces: Sample
    bar: Floats
    """The chance of being drawn, for a whole cell, that a piece needs."""
    fraction: Floats
    """Of its cell."""

    @classmethod
    def joined(cls, parts: Sequence["_Candidates"]) -> "_Candidates":
        columns = [(p.pieces.unit, p.pieces.xy, p.pieces.area, p.pieces.values, p.bar, p.fraction) for p in parts]
        unit, xy, area, values, bar, fraction = map(np.hstack, zip(*columns, strict=True))
        buildings = sparse.vstack([part.pieces.buildings for part in parts], format="csr")
        return cls(Sample(unit, xy, area, values, buildings, parts[0].pieces.drawn), bar, fraction)

    def take(self, chosen: NDArray[np.int64]) -> "_Candidates":
        return _Candidates(self.pieces.take(chosen), self.bar[chosen], self.fraction[chosen])


@dataclass(frozen=True)
class _Lottery:
    """Whether a cell is drawn depends on its place and its units alone, and so not on the tiles.

    Its chance follows its share of its unit's marks of presence. A part of the unit's marks can only overstate that, so
    one pass over the tiles finds candidates, and the whole units' sums then settle which of them are drawn.
    """

    names: Sequence[str]
    marks: list[int]
    """The rows of `names` that mark presence."""
    building_layers: Sequence[str]
    unit_cells: Floats
    wanted: Floats
    """The cells to draw in each unit."""
    shift: float

    def candidates(self, cells: Cells) -> tuple[Floats, _Candidates]:
        """The tile's sums of the marks, as units by marks, and the pieces that those would have drawn."""
        drawn = self.wanted > 0
        cells = cells if drawn[cells.overlap.indices].all() else cells.subset(drawn @ cells.overlap > 0)
        overlap = cells.overlap.tocoo()
        unit, cell, fraction = overlap.row, overlap.col, overlap.data
        marks = np.fmax(cells.values([self.names[row] for row in self.marks]), 0)
        sums = cells.overlap @ marks.T
        lot = SPREAD @ np.floor(cells.xy / cells.tile.transform.a) + self.shift
        bar, area = (lot - np.floor(lot)).take(cell) / fraction, fraction * cells.habitable.take(cell)
        # The margin is for sums that round otherwise than the whole unit's.
        kept = np.flatnonzero((bar < self.chance(sums, unit, marks.take(cell, axis=1)) * (1 + 1e-9)) & (area > 0))
        chosen = cells.subset(cell[kept])
        types = [chosen.building_types(layer).T for layer in self.building_layers]
        buildings = sparse.hstack([sparse.csr_array((len(chosen), 0)), *types], format="csr")
        pieces = Sample(unit[kept], chosen.xy, area[kept], chosen.values(self.names), buildings, drawn)
        return sums, _Candidates(pieces, bar[kept], fraction[kept])

    def settled(self, parts: Sequence[_Candidates], sums: Floats) -> tuple[_Candidates, Floats]:
        """The candidates that the units' `sums` of the marks draw, and the chance that each had."""
        every = _Candidates.joined(parts)
        chance = self.chance(sums, every.pieces.unit, np.fmax(every.pieces.values[self.marks], 0))
        kept = np.flatnonzero(every.bar < chance)
        return every.take(kept), np.minimum(chance * every.fraction, 1)[kept]

    def chance(self, sums: Floats, unit: NDArray[np.integer], marks: NDArray[np.float32]) -> Floats:
        """That of a whole cell, which may pass 1, from marks by pieces."""
        present = sums > 0
        shares = present * (1 - EVEN_SHARE) / np.maximum(present.sum(axis=1, keepdims=True), 1)
        by_area = (1 - shares.sum(axis=1)) * self.wanted / np.maximum(self.unit_cells, 1e-30)
        chance = np.where(self.unit_cells <= self.wanted, np.inf, by_area).take(unit)
        for odds, mark in zip((shares * self.wanted[:, None] / np.where(present, sums, 1)).T, marks, strict=True):
            chance += odds.take(unit) * mark
        return chance


def draw_sample(study: Study, names: Sequence[str], building_layers: Sequence[str], seed: int) -> Sample:
    cell_size_m, covariates = study.grid.transform.a, [study.covariates[name] for name in names]
    radii_m = (0, round(NEARBY_CELLS * cell_size_m))
    marks = [row for row, each in enumerate(covariates) if each.presence and not each.part and each.radius_m in radii_m]
    unit_cells = study.units.area.to_numpy() / cell_size_m**2
    wanted = _wanted(unit_cells, _drawn_units(study, seed))
    lottery = _Lottery(names, marks, building_layers, unit_cells, wanted, np.random.default_rng(seed).random())
    sums, parts, waiting = np.zeros((len(wanted), len(marks))), [], 0
    for tile_sums, part in study.stream(lottery.candidates):
        sums += tile_sums
        parts.append(part)
        if (waiting := waiting + len(part.bar)) > MAX_WAITING:
            parts, waiting = [lottery.settled(parts, sums)[0]], 0
    drawn, chance = lottery.settled(parts, sums)
    sample = replace(drawn.pieces, area=drawn.pieces.area / chance)
    return sample.take(np.lexsort([*sample.xy, sample.unit]))


def _drawn_units(study: Study, seed: int) -> NDArray[np.bool_]:
    """All the units, or in a very large census whole blocks of neighbours."""
    if len(study.units) <= MAX_UNITS:
        return np.ones(len(study.units), bool)
    block = neighbour_groups(centres(study.units), BLOCK_UNITS)
    return np.random.default_rng(seed).permutation(block.max() + 1)[block] < MAX_UNITS // BLOCK_UNITS


def _wanted(unit_cells: Floats, drawn: NDArray[np.bool_]) -> Floats:
    """Every drawn unit gets the same number of cells, with what the small ones cannot use going to the others."""
    sizes = np.sort(unit_cells * drawn)
    left = (SAMPLE_CELLS - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)
    return np.where(drawn, max(left.max(), MIN_CELLS_PER_UNIT), 0.0)
