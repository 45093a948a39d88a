"""Dasymetric allocation: split each unit's count by cell weight, preserving totals.

A first pass weighs the cells. Then the few cells that several units share are raked, so that the grid also sums to the
census over each unit. A second pass gives each tile its people.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from propcache.api import cached_property
from scipy import sparse

from popengine.allocation.housing import Homes, Housing
from popengine.cache import cached_object, load_object, tile_file
from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.grid.coverage import cover
from popengine.grid.mapped_area import MappedArea
from popengine.grid.sharing import share_by_weight
from popengine.methods.interface import Model

RAKING_ROUNDS = 10
RAKING_LIMIT = 2.0
MAX_KEPT_TILES = 8192
"""Their weights take 8 GB of the cache. China has 4,000 tiles at 100 m."""
MODEL, LAND, AREA = range(3)
"""What a unit's people are shared by: the first of these that gives it any weight."""

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Pieces:
    """The parts of cells that each lie in one unit, in the order of the cells."""

    unit: NDArray[np.int32]
    cell: NDArray[np.int64]
    fraction: Floats
    weights: Floats
    """By model, land and area, each times the fraction."""

    @classmethod
    def of(cls, cells: Cells, weights: Floats, mapped: NDArray[np.bool_], land: bool = True) -> "Pieces":
        """Without `land`, its weight is left as the area's, and no layer is measured for it."""
        overlap = cells.overlap.tocoo()
        kept = slice(None) if mapped.all() else mapped[overlap.row]
        unit, cell, fraction = overlap.row[kept], overlap.col[kept].astype(np.int64), overlap.data[kept]
        by_basis = np.tile(fraction, (3, 1))
        by_basis[MODEL] *= weights.take(cell)
        if land:
            by_basis[LAND] *= cells.habitable.take(cell)
        return cls(unit, cell, fraction, by_basis)

    def housed(self, outside: Floats, inside: Floats) -> "Pieces":
        """With each cell's weight on the side of a border where its buildings stand, instead of by area."""
        weights = self.weights.copy()
        weights[MODEL] = outside[self.cell] * self.fraction + inside
        return replace(self, weights=weights)

    @property
    def share(self) -> Floats:
        """Each piece's share of the part of its cell that the census covers."""
        share, shared = np.ones(len(self.cell)), self.shared
        share[shared] = share_by_weight(self.fraction[shared], self.cell[shared])
        return share

    @cached_property
    def shared(self) -> NDArray[np.int64]:
        """The pieces that are not alone in their cell."""
        with_next = np.flatnonzero(self.cell[1:] == self.cell[:-1])
        return np.union1d(with_next, with_next + 1)

    def where(self, chosen: NDArray[np.int64]) -> "Pieces":
        """Some of the pieces, with their cells numbered from 0 again."""
        cell = np.unique(self.cell[chosen], return_inverse=True)[1]
        return Pieces(self.unit[chosen], cell, self.fraction[chosen], self.weights[:, chosen])

    def masses(self, units: int) -> Floats:
        """Each unit's sum of the three weights; then of the model's and the area in cells that are mostly its own."""
        own = self.share > 0.5
        return self.unit_sums([*self.weights, self.weights[MODEL] * own, self.weights[AREA] * own], units)

    def unit_sums(self, rows: Iterable[Floats], units: int) -> Floats:
        """Rows by units. Neighbours mostly share their unit, and summing their runs first is several times faster."""
        first = np.flatnonzero(np.diff(self.unit, prepend=-1))
        return np.array([np.bincount(self.unit[first], np.add.reduceat(row, first), units) for row in rows], float)

    def people(self, basis: NDArray[np.int64], rate: Floats) -> Floats:
        weights, others = self.weights[MODEL].copy(), np.flatnonzero((basis != MODEL).take(self.unit))
        weights[others] = self.weights[basis[self.unit[others]], others]
        return weights * rate.take(self.unit)


@dataclass(frozen=True)
class TilePeople:
    """A tile's mapped cells, and for each piece of them its unit's exact people and their raking."""

    cells: Cells
    unit: NDArray[np.int32]
    cell: NDArray[np.int64]
    fraction: Floats
    people: Floats
    factor: Floats
    unmapped: Floats | None
    """Where people are placed in buildings: the share of each cell's people whose buildings look missing."""

    def per_cell(self) -> Floats:
        """The raked people of each cell."""
        return np.bincount(self.cell, self.people * self.factor, len(self.cells)).astype(float, copy=False)

    def only(self, kept: NDArray[np.bool_]) -> "TilePeople":
        """Some of the pieces, and the cells that they lie in."""
        present, cell = np.unique(self.cell[kept], return_inverse=True)
        fraction, people, factor = self.fraction[kept], self.people[kept], self.factor[kept]
        unmapped = None if self.unmapped is None else self.unmapped[present]
        return TilePeople(self.cells.subset(present), self.unit[kept], cell, fraction, people, factor, unmapped)


@dataclass(frozen=True)
class Weigher:
    """Gives the weighted pieces of a tile's mapped units. The weights are kept in `folder`, so a run can resume."""

    model: Model
    housing: Housing | None
    area: MappedArea
    folder: Path
    last_kept_y: float
    """The top of the last row of tiles whose weights are kept. Those below it are weighed again in each pass."""

    def pieces(self, cells: Cells, land: bool = True) -> Pieces:
        pieces = Pieces.of(cells, self.weights(cells), self.area.units, land)
        return pieces.housed(homes.outside, self.in_buildings(cells, homes)) if (homes := self.homes(cells)) else pieces

    def in_buildings(self, cells: Cells, homes: Homes) -> Floats:
        """The weight in the buildings of each of `pieces`."""
        return homes.inside.toarray()[self.area.units.take(cells.overlap.indices)]

    def homes(self, cells: Cells, *, mapped_only: bool = False) -> Homes | None:
        if (housing := self.housing) is None:
            return None
        within = self.area.shape if mapped_only else None
        path = tile_file(self.folder, cells.tile, ".homes" if within is None else ".mapped_homes")
        return cached_object(path, lambda: housing.homes(cells, self.weights(cells), within))

    def weights(self, cells: Cells) -> Floats:
        def weigh() -> NDArray[np.float32]:
            return self.model.weights(cells).astype(np.float32)

        is_kept = cells.tile.transform.f >= self.last_kept_y
        return (cached_object(tile_file(self.folder, cells.tile), weigh) if is_kept else weigh()).astype(np.float64)


@dataclass(frozen=True)
class GridSums:
    """Three sums of each unit's mapped people."""

    exact: Floats
    raked: Floats
    zonal: Floats
    """What a GIS gets: each raked cell times the fraction that the unit covers. It is short at the region's edge."""


@dataclass(frozen=True)
class Allocation:
    """All that a tile needs to turn its weights into people."""

    weigher: Weigher
    basis: NDArray[np.int64]
    rate: Floats
    """People for each unit of weight."""
    inner_factor: Floats
    """The raking of the cells that lie in one unit alone."""
    sums: GridSums
    mismatch_pct: float
    """The people who fall in another unit when each cell is shared by area among the units that cover it."""
    scale: float = 1.0
    """What brings the raked cells within a drawn shape back to the people who live in it."""

    @property
    def area(self) -> MappedArea:
        return self.weigher.area

    @property
    def grid_people(self) -> Floats:
        return self.sums.zonal

    def raked_per_person(self, per_person: Floats) -> Floats:
        """Units by further counts, for each raked person, such that every count keeps its total in the grid.

        Raking takes people from some units and gives them to others. They take their age and sex with them.
        """
        exact, raked = self.sums.exact, self.sums.raked
        taken, given = np.maximum(exact - raked, 0), np.maximum(raked - exact, 0)
        if not taken.any():
            return per_person
        newcomers = np.divide(given, raked, out=np.zeros(len(raked)), where=given > 0)[:, None]
        return (1 - newcomers) * per_person + newcomers * np.average(per_person, axis=0, weights=taken)

    def people(self, cells: Cells) -> TilePeople:
        pieces = self.weigher.pieces(cells, land=(self.basis == LAND).take(cells.overlap.indices).any())
        factor, shared = self.inner_factor.take(pieces.unit), pieces.shared
        factor[shared] = load_object(tile_file(self.weigher.folder, cells.tile, ".raking"))[pieces.where(shared).cell]
        inside = self._inside(cells, pieces)
        fraction, people = pieces.fraction * inside, pieces.people(self.basis, self.rate) * inside
        unmapped = None
        if homes := self.weigher.homes(cells, mapped_only=True):
            housed = homes.outside[pieces.cell] * fraction + self.weigher.in_buildings(cells, homes)
            people = np.where(self.basis[pieces.unit] == MODEL, housed * self.rate[pieces.unit], people)
            weights = self.weigher.weights(cells)
            unmapped = np.divide(homes.outside, weights, out=np.ones(len(cells)), where=weights > 0)
        placed = TilePeople(cells, pieces.unit, pieces.cell, fraction, people, factor * self.scale, unmapped)
        return placed if self.area.shape is None and self.area.units.all() else placed.only(fraction > 0)

    def _inside(self, cells: Cells, pieces: Pieces) -> Floats | float:
        """The share of each piece's people within the drawn shape."""
        if self.area.shape is None:
            return 1.0
        drawn = cover([self.area.shape], cells.tile).toarray()[0, cells.index]
        return np.minimum(drawn[pieces.cell] * pieces.share / pieces.fraction, 1)


def allocate(study: Study, model: Model, people: Floats, area: MappedArea, folder: Path) -> Allocation:
    """Weigh and rake the mapped units. Each tile's weights are kept in `folder`, so an interrupted run resumes."""
    weigher = Weigher(model, Housing.of(study, model), area, folder, study.tiles[:MAX_KEPT_TILES][-1].transform.f)
    masses, inner_zonal, borders = np.zeros((5, len(people))), np.zeros((3, len(people))), []
    for tile_masses, tile_zonal, border in study.stream(_weigh, weigher):
        masses += tile_masses
        inner_zonal += tile_zonal
        borders.append(border)
    people = people * area.units
    basis, mass = choose_basis(masses)
    rate = np.divide(people, mass, out=np.zeros(len(people)), where=mass > 0)
    starts = np.cumsum([0, *(border.cell.max(initial=-1) + 1 for border in borders)])
    unit = np.concatenate([border.unit for border in borders])
    cell = np.concatenate([border.cell + start for border, start in zip(borders, starts, strict=False)])
    share = np.concatenate([border.share for border in borders])
    border_people = np.concatenate([border.people(basis, rate) for border in borders])
    inner_people = np.maximum(people - np.bincount(unit, border_people, len(people)), 0)
    # All the inner cells of a unit are raked alike, so they stand as one more cell.
    shares = sparse.hstack(
        [sparse.csr_array((share, (unit, cell)), (len(people), starts[-1])), sparse.eye_array(len(people))]
    )
    before = np.concatenate([np.bincount(cell, border_people), inner_people], dtype=np.float64)
    factor = rake(shares.tocsr(), before, people)
    for tile, start, end in zip(study.tiles, starts[:-1], starts[1:], strict=True):
        cached_object(tile_file(folder, tile, ".raking"), factor[start:end].copy)
    after, inner_factor = before * factor, factor[starts[-1] :]
    mismatch_pct = 50 * np.abs(shares @ after - people).sum() / max(people.sum(), 1)
    fraction = np.concatenate([border.fraction for border in borders])
    sums = GridSums(
        exact=people,
        raked=np.bincount(unit, border_people * factor[cell], len(people)) + inner_people * inner_factor,
        zonal=np.bincount(unit, fraction * after[cell], len(people))
        + np.choose(basis, inner_zonal) * rate * inner_factor,
    )
    allocation = Allocation(weigher, basis, rate, inner_factor, sums, mismatch_pct)
    return allocation if area.shape is None else _within_shape(study, allocation)


def choose_basis(masses: Floats) -> tuple[NDArray[np.int64], Floats]:
    """What each unit's people are shared by, and its total of that, from the sum of `Pieces.masses`.

    Weight that only spills in from the neighbours' cells does not count: it would crowd a whole unit onto its edge.
    """
    model, land, _area, own_model, own_area = masses
    weighted = np.where(own_area > 0, own_model, model) > 0
    basis = np.select([weighted, land > 0], [MODEL, LAND], AREA)
    return basis, masses[basis, np.arange(len(basis))]


def rake(shares: sparse.csr_array, cell_people: Floats, census: Floats) -> Floats:
    """A factor for each cell that brings the units' sums of `shares` times people towards the census."""
    pull = (census > 0) @ shares
    # A cell that lies partly in an empty unit starts lower, since a sum would put some of its people there.
    factor = pull.copy()
    for _round in range(RAKING_ROUNDS if census.any() else 0):
        sums = shares @ (cell_people * factor)
        ratio = np.divide(census, sums, out=np.zeros(len(census)), where=sums > 0)
        factor *= np.divide(ratio @ shares, pull, out=np.ones(len(factor)), where=pull > 0)
        factor = np.clip(factor, 1 / RAKING_LIMIT, RAKING_LIMIT)
        # The grand total is restored by moving every cell a little towards a limit, which none can then pass.
        missing = census.sum() - cell_people @ factor
        headroom = (RAKING_LIMIT if missing > 0 else 1 / RAKING_LIMIT) - factor
        factor += headroom * missing / (cell_people @ headroom)
    return factor


def _weigh(cells: Cells, weigher: Weigher) -> tuple[Floats, Floats, Pieces]:
    """A tile's masses, the three weights of its inner cells as a GIS would sum them, and its shared pieces."""
    pieces, units = weigher.pieces(cells), len(weigher.area.units)
    inner_fraction = pieces.fraction.copy()
    inner_fraction[pieces.shared] = 0
    inner_zonal = pieces.unit_sums((row * inner_fraction for row in pieces.weights), units)
    return pieces.masses(units), inner_zonal, pieces.where(pieces.shared)


def _within_shape(study: Study, allocation: Allocation) -> Allocation:
    """Raking keeps the total of whole units. Where a drawn shape cuts them, one more pass restores it."""
    exact, raked, zonal = study.total(_grid_sums, allocation)
    scale = exact.sum() / raked.sum() if raked.any() else 1.0
    return replace(allocation, sums=GridSums(exact, raked * scale, zonal * scale), scale=scale)


def _grid_sums(cells: Cells, allocation: Allocation) -> Floats:
    placed, units = allocation.people(cells), len(allocation.rate)
    exact, raked = (np.bincount(placed.unit, placed.people * factor, units) for factor in (1, placed.factor))
    return np.stack([exact, raked, placed.cells.overlap @ placed.per_cell()])
