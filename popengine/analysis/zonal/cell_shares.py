"""The share of each cell's people that lies in a piece of a census unit.

People in buildings go with the share of the footprint. The others are spread evenly over the part of the cell that
their unit covers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.allocation.housing import WHOLE_CELL
from popengine.analysis.zonal.overlay import cell_subunit_table, grid_of, in_window, tiles_around
from popengine.grid.coverage import Shapes
from popengine.grid.intersections import shares_within
from popengine.grid.tiles import window_of
from popengine.inputs.files.vectors.flat import slices
from popengine.messages import N_
from popengine.progress import tracked
from popengine.runs.run import Run

BATCH_CELLS = 2_000_000
NO_BUILDING = -1
COUNTING = N_("Counting people")


@dataclass(frozen=True)
class TileRows:
    """A tile's rows of a run's tables, with each `cell` as its flat position in the tile."""

    run: Run
    tile: GeoBox
    grid: GeoBox

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The `fraction` and `people` of each `subunit` and its `unit` in each `cell`."""
        return self._read(cell_subunit_table(self.run), "unit, subunit, fraction, people")

    def rows_of(self, subunit: NDArray[np.integer], cell: NDArray[np.integer]) -> NDArray[np.int64]:
        """Positions in `cells`, or -1."""
        return self._keys.get_indexer(_key(subunit, cell))

    def apart(self, cells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Some rows of `cells` with only their people outside buildings, and the parts of buildings `within` each."""
        if "buildings" not in self.run.tables or cells.empty:
            return cells, cells[:0].assign(building=NO_BUILDING, within=0)
        parts, starts = self._building_parts
        chosen, new_starts = slices(starts, cells.index.to_numpy())
        homes = parts.iloc[chosen].assign(within=np.arange(len(cells)).repeat(np.diff(new_starts)))
        housed = np.bincount(homes["within"], homes["people"], len(cells))
        return cells.assign(people=np.maximum(cells["people"] - housed, 0)), homes

    def footprints(self, buildings: pd.Series) -> NDArray[np.object_]:
        wanted, position = np.unique(buildings, return_inverse=True)
        return shapely.from_wkb(self._buildings("footprint", wanted)[0].to_numpy())[position]

    def centres(self, buildings: pd.Series) -> NDArray[np.float64]:
        if buildings.empty:
            return np.empty((0, 2))
        wanted, position = np.unique(buildings, return_inverse=True)
        return np.column_stack(self._buildings("x, y", wanted).columns)[position]

    @cached_property
    def _keys(self) -> pd.Index:
        return pd.Index(_key(self.cells["subunit"], self.cells["cell"]))

    @cached_property
    def _building_parts(self) -> tuple[pd.DataFrame, NDArray[np.int64]]:
        """In the order of `cells`, with the position at which each cell's parts start."""
        parts = self._read(building_cell_table(self.run), "unit, subunit, fraction, people, building")
        row = self.rows_of(parts["subunit"], parts["cell"])
        order = np.argsort(row, kind="stable")
        return parts.iloc[order], np.searchsorted(row[order], np.arange(len(self.cells) + 1))

    def _read(self, table: str, columns: str) -> pd.DataFrame:
        window = window_of(self.tile, self.grid)
        cell = f"(row - {window.row_off:d})::BIGINT * {window.width:d} + col - {window.col_off:d}"
        return self.run.sql(f"SELECT {cell} AS cell, {columns} FROM {table} WHERE {in_window(window)}")

    def _buildings(self, columns: str, wanted: NDArray[np.integer]) -> pa.Table:
        with self.run.kept_open() as database:
            database.register("wanted", pa.table({"building": wanted}))
            # The range lets DuckDB skip the row groups of other tiles.
            query = f"""SELECT {columns} FROM buildings SEMI JOIN wanted USING (building)
                WHERE building BETWEEN {wanted[0]:d} AND {wanted[-1]:d} ORDER BY building"""
            return database.sql(query).to_arrow_table()


def building_cell_table(run: Run) -> str:
    """SQL for the rows of `building_cells`, each with its subunit."""
    subunit = "coalesce(subunit, unit)" if "subunits" in run.tables else "unit"
    return f"(SELECT building, row, col, unit, {subunit} AS subunit, fraction, people FROM building_cells)"


def cell_parts(
    run: Run, pieces: pd.DataFrame, *, every_building: bool = False
) -> Iterator[tuple[GeoBox, Iterator[pd.DataFrame]]]:
    """Each tile that has pieces, with batches of the `fraction` and `people` of each `piece` in each `cell`.

    Where a piece has only some of its unit's part of a cell, or with `every_building`, each `building` there has a row
    of its own, and the cell's row holds the people outside them.
    """
    grid, shapes = grid_of(run), Shapes.of(pieces["shape"])
    with run.kept_open():
        for tile in tracked(COUNTING, tiles_around(pieces["shape"].to_numpy(), grid)):
            if len(chosen := shapes.meeting(tile)):
                yield tile, _batches(pieces, shapes, chosen, TileRows(run, tile, grid), every_building)


def _batches(
    pieces: pd.DataFrame, shapes: Shapes, chosen: NDArray[np.int64], rows: TileRows, every_building: bool
) -> Iterator[pd.DataFrame]:
    """A few pieces at a time, so that memory holds when thousands of circles overlap."""
    tile = rows.tile
    west, south, east, north = shapes.bounds[chosen].T / tile.resolution.x
    batch = np.cumsum(np.minimum((east - west + 1) * (north - south + 1), tile.width * tile.height)) // BATCH_CELLS
    for some in np.split(chosen, np.flatnonzero(np.diff(batch)) + 1):
        covered = shapes.cover(tile, some).tocoo()
        row = rows.rows_of(pieces["subunit"].to_numpy()[some[covered.row]], covered.col)
        cells = rows.cells.iloc[row[row >= 0]].assign(piece=some[covered.row[row >= 0]], building=NO_BUILDING)
        cells["share"] = np.minimum(covered.data[row >= 0] / cells["fraction"].to_numpy(float), 1)
        if "buildings" in rows.run.tables:
            divided = (cells["share"].to_numpy() < WHOLE_CELL) | every_building
            cells = pd.concat([cells[~divided], *_by_building(cells[divided], pieces["shape"].to_numpy(), rows)])
        share = cells.pop("share").to_numpy()
        yield cells.assign(
            piece=pieces.index[cells["piece"]], fraction=cells["fraction"] * share, people=cells["people"] * share
        )


def _by_building(cells: pd.DataFrame, pieces: NDArray[np.object_], rows: TileRows) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows of cells as their people outside buildings and in them, each with the `share` that lies in its `piece`."""
    outside, homes = rows.apart(cells)
    within = homes.pop("within").to_numpy()
    piece, share = cells["piece"].to_numpy()[within], np.ones(len(homes))
    if (on_edge := cells["share"].to_numpy()[within] < WHOLE_CELL).any():
        share[on_edge] = _footprint_shares(homes[on_edge], piece[on_edge], pieces, rows)
    return outside, homes.assign(piece=piece, share=share)[share > 0]


def _footprint_shares(
    homes: pd.DataFrame, piece: NDArray[np.int64], pieces: NDArray[np.object_], rows: TileRows
) -> NDArray[np.float64]:
    """The share of each part of a building that lies in its piece."""
    buildings, building = np.unique(homes["building"], return_inverse=True)
    chosen, position = np.unique(piece, return_inverse=True)
    footprints, areas = Shapes.of(rows.footprints(pd.Series(buildings))), Shapes.of(pieces[chosen])
    cell = homes["cell"].to_numpy()
    in_cell = footprints.cover(rows.tile)[building, cell]  # which a border may divide into several parts
    in_piece = in_cell * shares_within(footprints, building, areas, position, rows.tile, cell)
    return np.minimum(in_piece / homes["fraction"].to_numpy(float), 1)


def _key(high: NDArray[np.integer], low: NDArray[np.integer]) -> NDArray[np.int64]:
    return np.asarray(high, np.int64) << 32 | np.asarray(low, np.int64)
