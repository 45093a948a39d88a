"""Where walks start and end: a run's people as points, and facilities as their entrances."""

from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.analysis.access.street_network import Floats, Indices
from popengine.analysis.zonal.cell_shares import TileRows
from popengine.analysis.zonal.overlay import grid_of, mapped_tiles, tiles_around
from popengine.analysis.zonal.residents import BUILDING_RADIUS_M
from popengine.errors import PopEngineError
from popengine.grid.tiles import window_of
from popengine.inputs.files.transformers import reprojected
from popengine.messages import N_, _
from popengine.parallel import Workers
from popengine.progress import tracked
from popengine.runs.run import Run

SPACING_M = 100
"""The people of a larger cell stand at several points this far apart."""
ENTRANCE_M = 50
"""A facility with an outline, such as a park, can be entered this often along it."""
MAX_POINTS = 40_000_000
"""In the cells that are read for one question, since they are held in memory."""
NEXT_TO_NOBODY = 1e-9
COLUMNS = {
    "unit": np.int32,
    "subunit": np.int32,
    "row": np.int32,
    "col": np.int32,
    "x": float,
    "y": float,
    "people": float,
}


def homes_in(run: Run, areas: NDArray[np.object_] | None = None) -> pd.DataFrame:
    """The `people` of each `subunit` and `unit` at `x`, `y`: a building's centre, or a point of their `row` and `col`.

    They are those in and around some polygons, or else all.
    """
    grid = grid_of(run)
    tiles = mapped_tiles(run) if areas is None else tiles_around(areas, grid)
    across = max(round(grid.transform.a / SPACING_M), 1)
    if min(sum(tile.width * tile.height for tile in tiles), run.record.cells) * across**2 > MAX_POINTS:
        raise PopEngineError(
            _(
                "Walks are worked out over at most {most:,.0f} km² at once. Give fewer facilities, zones or candidate"
                " sites, or make a grid of a part of the region.",
                most=MAX_POINTS * (grid.transform.a / across / 1000) ** 2,
            )
        )
    with run.kept_open():
        by_tile = Workers().map(partial(_homes_of_tile, run, across), tracked(N_("Finding the homes"), tiles))
        return pd.concat([pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS), *by_tile], ignore_index=True)


def homes_near(run: Run, xy: Floats, distance_m: float) -> pd.DataFrame:
    """Those of `homes_in` that include everyone within a distance of some points."""
    xy, reach_m = xy[np.isfinite(xy).all(axis=1)], distance_m + BUILDING_RADIUS_M
    return homes_in(run, shapely.box(*(xy - reach_m).T, *(xy + reach_m).T))


def entrances(run: Run, facilities: gpd.GeoSeries) -> tuple[Floats, Indices]:
    """Points in the grid's CRS, and the position of the facility that each belongs to."""
    shapes = shapely.transform(facilities.to_numpy(), lambda xy: reprojected(xy, facilities.crs, run.record.crs))
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    return shapely.get_coordinates(shapely.segmentize(shapes, ENTRANCE_M), return_index=True)


def points_in(shapes: NDArray[np.object_], x: Floats, y: Floats) -> tuple[Indices, Indices]:
    """Each pair of a polygon and a point in it. An STRtree of millions of points takes several times as long."""
    order = np.argsort(x)
    x, y, pairs = x[order], y[order], [np.empty((2, 0), np.int64)]
    shapely.prepare(shapes)
    for number, (west, south, east, north) in enumerate(shapely.bounds(shapes)):
        first, last = np.searchsorted(x, west), np.searchsorted(x, east, "right")
        near = first + np.flatnonzero((y[first:last] >= south) & (y[first:last] <= north))
        inside = order[near[shapely.intersects_xy(shapes[number], x[near], y[near])]]
        pairs.append(np.stack([np.full(len(inside), number), inside]))
    shape, point = np.hstack(pairs)
    return shape, point


def _homes_of_tile(run: Run, across: int, tile: GeoBox) -> pd.DataFrame:
    rows = TileRows(run, tile, grid_of(run))
    outside, housed = (part[part["people"] > NEXT_TO_NOBODY] for part in rows.apart(rows.cells))
    x, y = rows.centres(housed["building"]).T
    points = [housed.assign(x=x, y=y)]
    row, col = np.divmod(outside["cell"].to_numpy(), tile.width)
    for down, right in np.ndindex(across, across):
        x, y = tile.transform @ (col + (right + 0.5) / across, row + (down + 0.5) / across)
        points.append(outside.assign(x=x, y=y, people=outside["people"] / across**2))
    homes, window = pd.concat(points, join="inner"), window_of(tile, rows.grid)
    row, col = np.divmod(homes["cell"].to_numpy(), tile.width)
    return homes.assign(row=row + window.row_off, col=col + window.col_off)[list(COLUMNS)].astype(COLUMNS)
