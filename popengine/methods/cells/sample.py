"""The cells that the members learn from: a bounded sample, drawn in each unit and towards likely cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from popengine.covariates.cells import Cells
from popengine.covariates.study import Study, UnitSums
from popengine.grid.neighbours import centres, neighbour_groups
from popengine.methods.cells.rates import Terms
from popengine.methods.cells.room import has_building, room, signs
from popengine.methods.cells.totals import Floats

SAMPLE_CELLS = 40_000
MIN_CELLS_PER_UNIT = 60
MAX_UNITS = 2000
BLOCK_UNITS = 100
EVEN_SHARE = 0.2
"""The part of a unit's sample that is spread evenly; the rest follows the signs of presence."""
SPREAD = np.array([0.7548776662466927, 0.5698402909980532])
"""Multiples of these, by column and row, fill the unit interval evenly and leave no clumps on the map."""


@dataclass(frozen=True)
class Sample:
    """Pieces of cells, each in one unit, sorted by unit."""

    unit: NDArray[np.int64]
    area: Floats
    """The habitable cells that each piece stands for."""
    values: NDArray[np.float32]
    """Covariates by pieces."""
    amounts: sparse.csr_array
    """Pieces by the terms that can have a rate."""
    built: NDArray[np.bool_]
    """Whether the piece's cell has a building."""
    drawn: NDArray[np.bool_]
    """For each unit, whether it was sampled at all."""
    unit_amounts: sparse.csr_array
    """Units by terms, summed over all their cells with no building; then the same rows again for the others."""


def draw_sample(study: Study, names: Sequence[str], terms: Terms, seed: int) -> Sample:
    """Whether a cell is drawn depends on its place and its units alone, and so not on the tiles."""
    marks = signs(study.covariates.values(), study.grid.transform.a)
    drawn = _drawn_units(study, seed)
    odds = _odds(study.unit_sums(marks, inhabited=False), drawn)
    pieces, unit_amounts = [], sparse.csr_array((2 * len(drawn), len(terms.table(study))))
    for *piece, amounts in study.stream(_draw, names, terms, marks, odds, np.random.default_rng(seed).random()):
        pieces.append(piece)
        unit_amounts += amounts
    *columns, own_amounts = zip(*pieces, strict=True)
    unit, x, y, area, built, values = map(np.hstack, columns)
    order = np.lexsort([x, y, unit])
    own = sparse.vstack(own_amounts, format="csr")[order]
    return Sample(unit[order], area[order], values[:, order], own, built[order], drawn, unit_amounts)


def _drawn_units(study: Study, seed: int) -> NDArray[np.bool_]:
    """All the units, or in a very large census whole blocks of neighbours."""
    if len(study.units) <= MAX_UNITS:
        return np.ones(len(study.units), bool)
    block = neighbour_groups(centres(study.units), BLOCK_UNITS)
    return np.random.default_rng(seed).permutation(block.max() + 1)[block] < MAX_UNITS // BLOCK_UNITS


def _odds(marks: UnitSums, drawn: NDArray[np.bool_]) -> Floats:
    """Units by signs: what 1 of each sign adds to a cell's chance of being drawn. A last column is for any cell."""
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


def _draw(cells: Cells, names: Sequence[str], terms: Terms, marks: Sequence[str], odds: Floats, shift: float) -> tuple:
    overlap, built = cells.overlap.tocoo(), has_building(cells, terms.building_layers)
    unit, cell, area = overlap.row, overlap.col, overlap.data * room(cells)[overlap.col]
    chance = odds[unit, -1]
    for number, name in enumerate(marks):
        chance += odds[unit, number] * np.fmax(cells.column(name), 0)[cell]
    chance = np.minimum(chance * overlap.data, 1)
    drawn = ((SPREAD @ np.floor(cells.xy / cells.tile.transform.a) + shift)[cell] % 1 < chance) & (area > 0)
    chosen = cells.subset(cell[drawn])
    rows = sparse.csr_array((area, (unit + len(odds) * built[cell], cell)), shape=(2 * len(odds), len(cells)))
    piece = (unit[drawn], *chosen.xy, area[drawn] / chance[drawn], built[cell[drawn]], chosen.values(names))
    return *piece, terms.sums(chosen, sparse.eye_array(len(chosen), format="csr")), terms.sums(cells, rows)
