"""Each cell's weight shared among its buildings, which are split along the census units."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast, runtime_checkable

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from popengine.cache import load_object
from popengine.covariates.buildings import Buildings
from popengine.covariates.cells import Cells
from popengine.covariates.stored_layers import StoredLayer
from popengine.covariates.study import Study
from popengine.grid.coverage import Shapes, cover
from popengine.grid.geometries import geometries
from popengine.inputs.files.polygons import repaired

Floats = NDArray[np.float64]

WHOLE_CELL = 1 - 1e-6


@runtime_checkable
class BuildingModel(Protocol):
    """A model that can say how much of a cell's weight belongs in each building."""

    def building_rates(self, layer: str) -> Floats:
        """The rate of each of a building layer's types."""

    def housed_share(self, cells: Cells) -> Floats:
        """The share of each cell's weight that belongs in its mapped buildings."""


@dataclass(frozen=True)
class Homes:
    """A tile's weight, apart in buildings and outside them."""

    outside: Floats
    """For each cell."""
    parts: pd.DataFrame
    """A row for the part of a `building` in one `unit` and `cell`, with its `fraction` of the cell and `weight`."""


@dataclass(frozen=True)
class Housing:
    """What a tile needs to put its weight in buildings. They are numbered through the layers in order."""

    model: BuildingModel
    layers: tuple[StoredLayer, ...]
    units_file: Path

    @classmethod
    def of(cls, study: Study, model: object) -> "Housing | None":
        layers = tuple(layer for layer in study.stored if study.layers[layer.name].kind == "buildings")
        return cls(model, layers, study.folder / "units") if layers and isinstance(model, BuildingModel) else None

    @property
    def sources(self) -> list[Buildings]:
        return [cast(Buildings, layer.source) for layer in self.layers]

    def homes(self, cells: Cells, weights: Floats, within: shapely.Geometry | None = None) -> Homes:
        """Buildings beyond the census, or beyond the shape `within`, take their share of the weight with them."""
        cell_of = np.full(cells.tile.width * cells.tile.height, -1, np.int32)
        cell_of[cells.index] = np.arange(len(cells))
        sole_unit = _sole_unit(cells, within)
        cell_amount, by_layer, first = np.zeros(len(cells)), [], 0
        for layer, source in zip(self.layers, self.sources, strict=True):
            amount = source.type_amounts @ self.model.building_rates(layer.name)
            parts = _in_cells(source.shapes, source.shapes.meeting(cells.tile), cells, cell_of)
            cell_amount += np.bincount(parts.cell, parts.fraction * amount[parts.building], len(cells))
            parts["unit"] = sole_unit[parts.cell]
            on_border = np.zeros(len(amount), bool)
            on_border[parts.building[parts.unit < 0]] = True
            split = self._split(source.shapes, np.flatnonzero(on_border), cells, cell_of, within)
            parts = pd.concat([parts[~on_border[parts.building]], split])
            by_layer.append(
                parts.assign(amount=parts.fraction * amount[parts.building], building=parts.building + first)
            )
            first += len(amount)
        parts = pd.concat(by_layer, ignore_index=True)
        housed = np.where(cell_amount > 0, weights * self.model.housed_share(cells), 0)
        per_amount = np.divide(housed, cell_amount, out=np.zeros(len(cells)), where=cell_amount > 0)
        parts["weight"] = parts.pop("amount") * per_amount[parts.cell]
        return Homes(np.maximum(weights - housed, 0), parts)

    def _split(
        self,
        shapes: Shapes,
        buildings: NDArray[np.int64],
        cells: Cells,
        cell_of: NDArray[np.int32],
        within: shapely.Geometry | None,
    ) -> pd.DataFrame:
        """The parts of buildings in border cells. Most lie in one unit all the same, and need no cutting."""
        unit_ids = np.unique(cells.overlap.indices)
        units = geometries(load_object(self.units_file), unit_ids)
        units = units if within is None else shapely.intersection(units, within)
        footprints = geometries(shapes, buildings)
        building, unit, pieces = overlay(footprints, units)
        parts = _in_cells(Shapes.of(pieces), np.arange(len(pieces)), cells, cell_of)
        piece = parts.building.to_numpy()
        return parts.assign(building=buildings[building[piece]], unit=unit_ids[unit[piece]])


def overlay(
    footprints: NDArray[np.object_], areas: NDArray[np.object_]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.object_]]:
    """Each footprint and area that meet, and their intersection. A point on a border goes to the first area."""
    shapely.prepare(areas)
    area, footprint = shapely.STRtree(footprints).query(areas)
    inside = shapely.contains_properly(areas[area], footprints[footprint])
    kept = inside.copy()
    kept[~inside] = shapely.intersects(areas[area[~inside]], footprints[footprint[~inside]])
    repeated = pd.Series(footprint).where(kept).duplicated().to_numpy()
    kept &= ~(repeated & (shapely.get_dimensions(footprints[footprint]) == 0))
    area, footprint, inside = area[kept], footprint[kept], inside[kept]
    pieces = footprints[footprint]
    pieces[~inside] = clipped_footprints(pieces[~inside], areas[area[~inside]])
    return footprint, area, pieces


def clipped_footprints(footprints: NDArray[np.object_], areas: Sequence[shapely.Geometry]) -> NDArray[np.object_]:
    """Each footprint's intersection with its area, without the lines and points where a polygon only touches."""
    parts, owner = shapely.get_parts(shapely.intersection(repaired(footprints), areas), return_index=True)
    solid = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    clipped = np.where(shapely.get_dimensions(footprints) == 0, footprints, shapely.MultiPolygon())
    return shapely.multipolygons(parts[solid], indices=owner[solid], out=clipped)


def _sole_unit(cells: Cells, within: shapely.Geometry | None) -> NDArray[np.int32]:
    """The unit that covers the whole of each cell, or -1."""
    overlap = cells.overlap
    first = overlap.indptr[:-1]
    whole = (np.diff(overlap.indptr) == 1) & (overlap.data[first] > WHOLE_CELL)
    if within is not None:
        whole &= cover([within], cells.tile).toarray()[0, cells.index] > WHOLE_CELL
    return np.where(whole, overlap.indices[first], -1)


def _in_cells(shapes: Shapes, chosen: NDArray[np.int64], cells: Cells, cell_of: NDArray[np.int32]) -> pd.DataFrame:
    covered = shapes.cover(cells.tile, chosen).tocoo()
    cell = cell_of[covered.col]
    kept = cell >= 0
    return pd.DataFrame({"building": chosen[covered.row[kept]], "cell": cell[kept], "fraction": covered.data[kept]})
