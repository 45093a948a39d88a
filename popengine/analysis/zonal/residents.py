"""The residents of each building."""

import geopandas as gpd
import numpy as np
import shapely

from popengine.analysis.zonal.cell_shares import building_cell_table
from popengine.analysis.zonal.counts import sum_by_group
from popengine.errors import PopEngineError
from popengine.inputs.files.transformers import transformer
from popengine.messages import _
from popengine.runs.run import Run

REACH_M = 10
"""How far from a building a click may be."""
SEARCH_M = 1000
"""From a building's centre to its farthest wall."""


def residents(run: Run) -> gpd.GeoDataFrame:
    """Every building's `people`, `low`, `high` and further counts, with its description and footprint."""
    if reason := why_no_residents(run):
        raise PopEngineError(reason)
    return _residents(run, "true")


def building_at(run: Run, lon: float, lat: float) -> gpd.GeoDataFrame | None:
    """The row of `residents` for the building at a point, or next to it."""
    if "buildings" not in run.tables:
        return None
    x, y = transformer("EPSG:4326", run.record.crs).transform(lon, lat)
    with run.kept_open():
        query = "SELECT building, footprint FROM buildings WHERE abs(x - $1) < $3 AND abs(y - $2) < $3"
        near = run.sql(query, x, y, SEARCH_M)
        distance = shapely.distance(shapely.from_wkb(near["footprint"].map(bytes)), shapely.Point(x, y))
        if not (distance <= REACH_M).any():
            return None
        return _residents(run, f"building = {near['building'][distance.argmin()]:d}")


def why_no_residents(run: Run) -> str | None:
    """What a run lacks for residents by building, and how to get it."""
    if "buildings" in run.tables:
        return None
    if not any(layer.kind == "buildings" for layer in run.record.region.used_layers().values()):
        return _("This run has no building layer. Add one to the region, and make the grid again.")
    if run.original.record.format == 1:
        return _("This run is from an earlier release, which did not put people in buildings. Repeat the run.")
    return _("This run's method does not put people in buildings. Make the grid again with the default method.")


def _residents(run: Run, condition: str) -> gpd.GeoDataFrame:
    with run.kept_open() as database:
        described = "building, layer, use, floors, floor_area_m2, footprint"
        table = database.sql(f"SELECT {described} FROM buildings WHERE {condition} ORDER BY building").to_arrow_table()
        parts = run.sql(f"SELECT building, subunit, people FROM {building_cell_table(run)} WHERE {condition}")
        buildings = table.drop_columns("footprint").to_pandas()
        counts = sum_by_group(run, parts, np.searchsorted(buildings["building"], parts["building"]), len(buildings))
    footprints = gpd.GeoSeries.from_wkb(table["footprint"].to_numpy(), crs=run.record.crs)
    counts = counts.drop(columns="extrapolated")
    return gpd.GeoDataFrame(buildings.join(counts, suffixes=("", "_count")), geometry=footprints)
