"""Writing the residents of each building to a run's database."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import cast

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.allocation import MODEL, Allocation
from popengine.allocation.housing import Borders, Homes, Housing
from popengine.covariates.buildings import Buildings
from popengine.covariates.stored_layers import StoredLayer
from popengine.covariates.study import Study
from popengine.grid.coverage import bounds_of
from popengine.grid.feature_blocks import Block
from popengine.grid.tiles import window_of
from popengine.inputs.files.longitudes import meeting
from popengine.inputs.files.transformers import reprojection
from popengine.inputs.files.vectors.flat import Floats, Move
from popengine.inputs.files.vectors.wkb import well_known_binary
from popengine.parallel import Workers, in_background
from popengine.runs.database import Appender

Columns = dict[str, NDArray | pa.Array]

FOOTPRINT_STEP_M = 2**-16
"""Coordinates that end in zero bytes take half the space. DuckDB likewise halves numbers with few decimals."""
TABLES = """
    CREATE TABLE building_cells (
        building INTEGER, row INTEGER, col INTEGER, unit INTEGER, fraction FLOAT, people DOUBLE
    );
    CREATE TABLE buildings (
        building INTEGER, people DOUBLE, layer VARCHAR, use VARCHAR, floors FLOAT, floor_area_m2 FLOAT,
        x DOUBLE, y DOUBLE, lon DOUBLE, lat DOUBLE, footprint BLOB USING COMPRESSION zstd
    )
"""
OUTSIDE_BUILDINGS = """
    CREATE VIEW outside_buildings AS
    SELECT row, col, unit, people - coalesce(housed, 0) AS people
    FROM cell_units LEFT JOIN (SELECT row, col, unit, sum(people) AS housed FROM building_cells GROUP BY ALL)
    USING (row, col, unit)
    WHERE people - coalesce(housed, 0) > 1e-9
"""


@contextmanager
def writing_buildings(database: duckdb.DuckDBPyConnection, study: Study, allocation: Allocation) -> Iterator[None]:
    """Write `building_cells`, `buildings` and `outside_buildings`, while the block writes `cell_units`."""
    if (housing := allocation.weigher.housing) is None:
        yield
        return
    with database.cursor() as connection, in_background(_write, connection, study, allocation, housing):
        yield
    database.execute(OUTSIDE_BUILDINGS)


def _write(database: duckdb.DuckDBPyConnection, study: Study, allocation: Allocation, housing: Housing) -> None:
    """Block by block, so that memory does not follow the number of buildings, even in one tile."""
    database.execute(TABLES)
    by_cell, by_building, first = Appender(database, "building_cells"), Appender(database, "buildings"), 0
    to_lon_lat = reprojection(str(study.grid.crs), "EPSG:4326", bounds_of(study.grid))
    tile_bounds = np.array([bounds_of(tile) for tile in study.tiles])
    for layer in housing.layers:
        source = cast(Buildings, layer.source)
        rows = _Rows(study, allocation, housing, layer, source, first, to_lon_lat, tile_bounds)
        for by_tile, buildings in Workers().map(rows.of_block, range(len(source.blocks))):
            for parts in by_tile:
                by_cell.add(parts)
            by_building.add(buildings)
        first += source.blocks.starts[-1]
    by_cell.flush()
    by_building.flush()


@dataclass(frozen=True)
class _Rows:
    """Makes the rows of one layer, whose buildings are numbered from `first`."""

    study: Study
    allocation: Allocation
    housing: Housing
    layer: StoredLayer
    source: Buildings
    first: int
    to_lon_lat: Move
    tile_bounds: Floats

    def of_block(self, number: int) -> tuple[list[Columns], Columns]:
        """Of `building_cells` in each tile, and of `buildings`."""
        blocks = self.source.blocks
        block, first = blocks[number], self.first + blocks.starts[number]
        amounts = self.housing.amounts(self.layer, self.source, block)
        near = [self.study.tiles[tile] for tile in np.flatnonzero(meeting(self.tile_bounds.T, blocks.bounds[number]))]
        by_tile = [self._parts(block, amounts, tile) for tile in near if len(block.shapes.meeting(tile))]
        people, is_mapped = np.zeros(len(block)), np.zeros(len(block), bool)
        for parts in by_tile:
            np.add.at(people, parts["building"], parts["people"])
            is_mapped[parts["building"]] = True
            parts["building"] += first
        mapped = np.flatnonzero(is_mapped)
        described = self._described(block if is_mapped.all() else Block(block.table.take(mapped)))
        return by_tile, {"building": first + mapped, "people": people[mapped]} | described

    def _parts(self, block: Block, amounts: Floats, tile: GeoBox) -> Columns:
        """A unit that fell back to its area has no residents."""
        allocation, cells = self.allocation, self.study.cells(tile)
        homes = cast(Homes, allocation.weigher.homes(cells))
        borders = Borders(cells, self.housing.units_file, allocation.area.shape)
        building, cell, piece, fraction = borders.split(block.shapes, *borders.in_cells(block.shapes))
        unit, window = cells.overlap.indices[piece], window_of(tile, allocation.area.grid)
        weight = fraction * amounts[building] * homes.per_amount.toarray()[cell]
        people = weight * allocation.rate[unit] * (allocation.basis[unit] == MODEL)
        row, col = np.divmod(cells.index[cell], tile.width)
        row, col = row + window.row_off, col + window.col_off
        parts = {"building": building, "row": row, "col": col, "unit": unit, "fraction": fraction, "people": people}
        is_mapped = allocation.area.units[unit]
        return parts if is_mapped.all() else {name: values[is_mapped] for name, values in parts.items()}

    def _described(self, block: Block) -> Columns:
        sizes, uses, centres = self.source.norms.sizes(block), self.source.uses, block.shapes.centres
        lon, lat = self.to_lon_lat(centres).T.round(8)
        xy = block.shapes.xy / FOOTPRINT_STEP_M
        np.multiply(np.rint(xy, out=xy), FOOTPRINT_STEP_M, out=xy)
        return {
            "layer": pa.repeat(self.layer.name, len(block)),
            "use": pa.array(uses.kinds.use.tolist()).take(uses.kinds_in(block)),
            "floors": np.where(sizes.is_stated, sizes.floors, np.nan).astype(np.float32),
            "floor_area_m2": sizes.floor_area_m2.astype(np.float32),
            "x": centres[:, 0].round(3),
            "y": centres[:, 1].round(3),
            "lon": lon,
            "lat": lat,
            "footprint": well_known_binary(replace(block.shapes, xy=xy)),
        }
