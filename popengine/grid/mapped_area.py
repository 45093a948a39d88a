"""The part of a region that a run maps."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.errors import PopEngineError
from popengine.grid.neighbours import descendants
from popengine.grid.projection import snapped_grid
from popengine.inputs.census.units import Census
from popengine.inputs.files.longitudes import continuous
from popengine.inputs.files.polygons import polygons_in
from popengine.messages import _
from popengine.region import Region


@dataclass(frozen=True)
class MappedArea:
    """The units that are mapped, the drawn shape that cuts them if any, and the grid around what is left."""

    units: NDArray[np.bool_]
    shape: shapely.Geometry | None
    grid: GeoBox


def mapped_area(region: Region, census: Census) -> MappedArea:
    units, area = census.units, region.model.area
    mapped = _named(census, area.units) if area.units else np.ones(len(units), bool)
    bounds, shape = units[mapped].total_bounds, None
    if area.shape:
        drawn = gpd.GeoSeries.from_wkt([area.shape], crs=4326, on_invalid="ignore")
        shape = polygons_in(continuous(drawn).segmentize(0.01), units.crs).iloc[0]
        inside = units.geometry[mapped].intersection(shape)
        if not inside.area.sum() > 0:
            raise PopEngineError(_("The shape to map covers no census unit. Give a polygon in longitude and latitude."))
        mapped[mapped.copy()] = inside.area > 0
        bounds = shapely.box(*units[mapped].total_bounds).intersection(shape.envelope).bounds
    return MappedArea(mapped, shape, snapped_grid(bounds, units.crs, region.cell_size_m))


def _named(census: Census, ids: tuple[str, ...]) -> NDArray[np.bool_]:
    if unknown := sorted(set(ids) - {*census.units.id, *census.parents.id}):
        raise PopEngineError(_("No census unit has the id {ids}. Correct the area to map.", ids=", ".join(unknown)))
    return census.units.id.isin(ids).to_numpy() | (census.parents.id.isin(ids).to_numpy() @ descendants(census) > 0)
