"""Where walks start and end: a run's people as points, and facilities as their entrances."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from popengine.analysis.access.street_network import Floats, Indices
from popengine.analysis.zonal.cell_shares import building_cell_table
from popengine.analysis.zonal.overlay import cell_subunit_table, grid_of
from popengine.inputs.files.transformers import reprojected
from popengine.runs.run import Run

SPACING_M = 100
"""The people of a larger cell stand at several points this far apart."""
ENTRANCE_M = 50
"""A facility with an outline, such as a park, can be entered this often along it."""


def homes_of(run: Run) -> pd.DataFrame:
    """The `people` of each `subunit` and `unit` at `x`, `y`: a building's centre, or a point of a cell."""
    grid, cells = grid_of(run), f"SELECT row, col, unit, subunit, people FROM {cell_subunit_table(run)}"
    in_buildings = []
    with run.kept_open():
        if "buildings" in run.tables:
            parts = building_cell_table(run)
            query = f"""SELECT x, y, unit, subunit, sum(parts.people) AS people FROM {parts} parts
                JOIN buildings USING (building) WHERE parts.people > 0 GROUP BY building, x, y, unit, subunit"""
            in_buildings.append(run.sql(query))
            cells = f"""SELECT row, col, unit, subunit, people - coalesce(housed, 0) AS people FROM ({cells})
                LEFT JOIN (SELECT row, col, subunit, sum(people) AS housed FROM {parts} GROUP BY ALL)
                USING (row, col, subunit)"""
        outside = run.sql(f"FROM ({cells}) WHERE people > 1e-9")
    across = max(round(grid.transform.a / SPACING_M), 1)
    points = []
    for down, right in np.ndindex(across, across):
        col, row = outside["col"].to_numpy() + (right + 0.5) / across, outside["row"].to_numpy() + (down + 0.5) / across
        x, y = grid.transform @ (col, row)
        points.append(outside[["unit", "subunit"]].assign(x=x, y=y, people=outside["people"] / across**2))
    return pd.concat([*in_buildings, *points], ignore_index=True)


def entrances(run: Run, facilities: gpd.GeoSeries) -> tuple[Floats, Indices]:
    """Points in the grid's CRS, and the position of the facility that each belongs to."""
    shapes = shapely.transform(facilities.to_numpy(), lambda xy: reprojected(xy, facilities.crs, run.record.crs))
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    return shapely.get_coordinates(shapely.segmentize(shapes, ENTRANCE_M), return_index=True)
