"""The sea, from OpenStreetMap's coastline, simplified and cut into squares of one degree. Lakes are not in it.

The data is © OpenStreetMap contributors, under the ODbL. data/rebuild_coastline.py makes it.
"""

import math
from itertools import product
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from popengine.inputs.files.longitudes import Bounds, wrapped
from popengine.inputs.files.polygons import Geometries

SEA = Path(__file__).with_name("sea.parquet")
"""A row for each ring, as steps from its square's south-west corner."""
STEPS_PER_DEGREE = 1000
LATITUDES = range(-56, 72)
_DOUBT = 0.005
CREDIT = "Coastline © OpenStreetMap contributors (ODbL)"


def square_number(west: int, south: int) -> int:
    return (south + 90) * 360 + (west + 180) % 360


def sea_in(area: shapely.Geometry) -> Geometries:
    """The polygons of sea within an area in longitude and latitude."""
    from pyarrow import parquet

    corners = {
        square_number(*corner): corner
        for west, south, east, north in shapely.bounds(shapely.get_parts(area))
        for corner in product(range(math.floor(west), math.ceil(east)), range(math.floor(south), math.ceil(north)))
    }
    with parquet.ParquetFile(SEA) as file:
        ranges = [file.metadata.row_group(group).column(0).statistics for group in range(file.num_row_groups)]
        groups = [group for group, held in enumerate(ranges) if any(held.min <= key <= held.max for key in corners)]
        table = file.read_row_groups(groups, use_threads=False)
    rows = table.take(np.flatnonzero(np.isin(table["square"], list(corners)))).to_pylist()
    if not rows:
        return np.array([], object)
    rings = [
        shapely.linearrings(np.cumsum([row["dx"], row["dy"]], axis=1).T / STEPS_PER_DEGREE + corners[row["square"]])
        for row in rows
    ]
    polygons = shapely.polygons(rings, indices=np.cumsum([not row["is_hole"] for row in rows]) - 1)
    parts = shapely.get_parts(shapely.intersection(polygons, area))
    return parts[shapely.area(parts) > 0]


def land_points(bounds: Bounds) -> NDArray[np.float64]:
    """Evenly spread points on the land in a box, too far from the coast to be in doubt."""
    west, south, east, north = bounds
    x, y = (axis.ravel() for axis in np.meshgrid(np.linspace(west, east, 200), np.linspace(south, north, 200)))
    sea = sea_in(shapely.box(*bounds).buffer(_DOUBT))
    on_land = (LATITUDES.start < y) & (y < LATITUDES.stop)
    on_land[shapely.STRtree(shapely.points(x, y)).query(sea, "dwithin", _DOUBT)[1]] = False
    return np.column_stack([wrapped(x), y])[on_land]
