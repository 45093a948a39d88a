"""Writing the residents of each building to a run's database."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
from popengine.grid.blocks import Block
from popengine.grid.coverage import bounds_of
from popengine.grid.tiles import window_of
from popengine.inputs.files.longitudes import meeting
from popengine.inputs.files.transformers import reprojection
from popengine.inputs.files.vectors.flat import Floats, Move
from popengine.inputs.files.vectors.wkb import well_known_binary
from popengine.parallel import Workers, in_background
from popengine.runs.database import Appender

Columns = dict[str, NDArray | pa.Array]

PART_TYPES = {
    "building": "int32",
    "row": "int32",
    "col": "int32",
    "unit": "int32",
    "fraction": "float32",
    "people": "float64",
}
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
    by_cell, by_building, first = Appender(database, "building_cells"), Appender(database, "buildings"), 0
    to_lon_lat = reprojection(str(study.grid.crs), "EPSG:4326", bounds_of(study.grid))
    tile_bounds = np.array([bounds_of(tile) for tile in study.tiles])
    for layer in housing.layers:
        source = cast(Buildings, layer.source)
        rows = _Rows(study, allocation, housing, layer, source, first, to_lon_lat, tile_bounds)
        for parts, buildings in Workers().map(rows.of_block, range(len(source.blocks))):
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

    def of_block(self, number: int) -> tuple[Columns, Columns]:
        """Of `building_cells` and of `buildings`."""
        blocks = self.source.blocks
        block, first = blocks[number], self.first + blocks.starts[number]
        amounts = self.housing.amounts(self.layer, self.source, block)
        near = [self.study.tiles[tile] for tile in np.flatnonzero(meeting(self.tile_bounds.T, blocks.bounds[number]))]
        by_tile = [self._parts(block, amounts, tile) for tile in near if len(block.shapes.meeting(tile))]
        parts = {
            name: np.concatenate([np.empty(0, kind), *(each[name] for each in by_tile)], dtype=kind)
            for name, kind in PART_TYPES.items()
        }
        mapped = np.flatnonzero(np.bincount(parts["building"]))
        own = {
            "building": (first + mapped).astype(np.int32),
            "people": np.bincount(parts["building"], parts["people"])[mapped].astype(float),
        }
        parts["building"] += first
        return parts, own | self._described(block if len(mapped) == len(block) else Block(block.table.take(mapped)))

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
        columns = (building, row + window.row_off, col + window.col_off, unit, fraction, people)
        kept = np.flatnonzero(allocation.area.units[unit])
        return {name: values[kept] for name, values in zip(PART_TYPES, columns, strict=True)}

    def _described(self, block: Block) -> Columns:
        sizes, uses, centres = self.source.norms.sizes(block), self.source.uses, block.shapes.centres
        lon, lat = self.to_lon_lat(centres).T
        return {
            "layer": pa.repeat(self.layer.name, len(block)),
            "use": pa.array(uses.kinds.use.tolist()).take(uses.kinds_in(block)),
            "floors": sizes.floors.astype(np.float32),
            "floor_area_m2": sizes.floor_area_m2.astype(np.float32),
            "x": centres[:, 0],
            "y": centres[:, 1],
            "lon": lon,
            "lat": lat,
            "footprint": well_known_binary(block.shapes),
        }
