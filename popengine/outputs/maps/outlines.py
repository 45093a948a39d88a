"""Shapes made light enough for a browser to draw."""

import geopandas as gpd
import numpy as np
import shapely

MOST_POINTS = 250_000
MOST_PASSES = 8
FIRST_TOLERANCE = 1 / 16
"""Of the mean length of an edge that the points allow. It is doubled in each pass."""


def simplified(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """With as much detail as `MOST_POINTS` allow, however far apart the shapes lie. None of them vanishes."""
    simple = shapes.to_numpy()
    tolerance = FIRST_TOLERANCE * shapely.length(simple).sum() / MOST_POINTS
    for _pass in range(MOST_PASSES):
        if shapely.get_num_coordinates(simple).sum() <= MOST_POINTS:
            break
        coarser = shapely.simplify(simple, tolerance, preserve_topology=False)
        simple, tolerance = np.where(shapely.is_empty(coarser), simple, coarser), 2 * tolerance
    return gpd.GeoSeries(simple, shapes.index, shapes.crs)
