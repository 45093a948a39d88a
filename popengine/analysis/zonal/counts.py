"""Zonal statistics: the people in any area, from each census unit's exact share of each cell.

Areas are first cut along the units. A whole unit then gives its census figure, and a piece of one gives, in each cell,
its share of the part that the unit covers, because that part is where the unit's people live.
"""

from collections.abc import Iterator
from itertools import groupby

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from scipy import sparse

from popengine.analysis.zonal.areas import projected_onto
from popengine.evaluation.intervals import interval
from popengine.evaluation.references import people_in as reference_people
from popengine.grid.coverage import Shapes
from popengine.grid.tiles import tiles, window_of
from popengine.inputs.census.units import for_each_person
from popengine.inputs.files.polygons import polygons_only
from popengine.runs.run import Run

SLIVER_M = 0.1
"""Strips thinner than this come from rounded coordinates."""
BATCH_CELLS = 2_000_000
INTRICATE_POINTS = 2_000
WHOLE_SHARE = 1 - 1e-12
NEARLY_WHOLE_SHARE = 0.99
"""A piece this large is the whole unit if what it lacks is a sliver."""
FEW_UNITS = 4
IN_WINDOW = "row >= ? AND row < ? AND col >= ? AND col < ?"


def count_people(run: Run, areas: gpd.GeoSeries, *, references: bool = False) -> pd.DataFrame:
    """For each area: `people`, the 80% interval `low` to `high`, `extrapolated`, `covered_share` and further counts.

    With `references`, each reference grid's figure follows under its name.
    """
    shapes, areas_m2 = projected_onto(areas, grid_of(run))
    with run.kept_open():
        pieces = cut(run, shapes)
        counts = sum_by_group(run, pieces.assign(people=people_in(run, pieces)), pieces["area"].to_numpy(), len(areas))
    covered_m2 = np.bincount(pieces["area"], shapely.area(pieces["shape"]), len(areas))
    counts.insert(4, "covered_share", (covered_m2 / pd.Series(areas_m2).replace(0, np.nan)).clip(upper=1).round(4))
    if references:
        if (drawn := _drawn_area(run)) is not None:
            shapes = shapely.intersection(shapes, drawn)
        for name, path in run.references.items():
            counts[name] = reference_people(path, gpd.GeoSeries(shapes, crs=run.record.crs))
    return counts.set_axis(areas.index)


def grid_of(run: Run) -> GeoBox:
    with rasterio.open(run.grid) as raster:
        return GeoBox(raster.shape, raster.transform, run.record.crs)


def subgrid_around(shapes: NDArray[np.object_], grid: GeoBox) -> GeoBox:
    """The part of a grid that holds the shapes."""
    west, south, east, north = np.nan_to_num(gpd.GeoSeries(shapes).total_bounds)
    corners = [np.floor(~grid.transform @ (west, north)), np.ceil(~grid.transform @ (east, south))]
    (left, top), (right, bottom) = np.clip(corners, 0, (grid.width, grid.height)).astype(int).tolist()
    return grid[top:bottom, left:right]


def cut(run: Run, shapes: NDArray[np.object_]) -> pd.DataFrame:
    """Overlay areas with the units: each piece's `area`, `unit` and `shape`, and whether it is the `whole` unit."""
    polygons, area = shapely.get_parts(shapes, return_index=True)
    ids, units = _units_near(run, polygons)
    polygon, unit = shapely.STRtree(units).query(polygons, "intersects")
    parts, pair = shapely.get_parts(_intersections(polygons[polygon], units[unit]), return_index=True)
    solid = ~_is_sliver(parts)
    pairs, piece = np.unique(np.stack([area[polygon], unit])[:, pair[solid]], axis=1, return_inverse=True)
    order, (area, unit) = np.argsort(piece, kind="stable"), pairs
    pieces = shapely.multipolygons(parts[solid][order], indices=piece[order], out=np.empty(len(area), object))
    share = shapely.area(pieces) / shapely.area(units)[unit]
    whole = share > WHOLE_SHARE
    nearly = ~whole & (share > NEARLY_WHOLE_SHARE)
    whole[nearly] = _is_sliver(shapely.difference(units[unit[nearly]], pieces[nearly]))
    return pd.DataFrame(
        {"area": area, "unit": ids[unit], "shape": np.where(whole, units[unit], pieces), "whole": whole}
    )


def people_in(run: Run, pieces: pd.DataFrame) -> NDArray[np.float64]:
    """The people in each piece."""
    mapped = run.sql("SELECT people FROM units ORDER BY unit")["people"].to_numpy()
    people = np.where(pieces["whole"], mapped[pieces["unit"]], 0.0)
    for _tile, batches in cell_parts(run, pieces[~pieces["whole"]]):
        for parts in batches:
            people += np.bincount(parts["piece"], parts["people"], len(pieces))
    return people


def cell_parts(run: Run, pieces: pd.DataFrame) -> Iterator[tuple[GeoBox, Iterator[pd.DataFrame]]]:
    """Each tile that has pieces, with batches of the `people` of each `piece` and its `unit` in each `cell`."""
    grid, shapes = grid_of(run), Shapes.of(pieces["shape"])
    with run.kept_open():
        for tile in tiles(subgrid_around(pieces["shape"].to_numpy(), grid)):
            if len(chosen := shapes.meeting(tile)):
                yield tile, _batches(pieces, shapes, chosen, tile, cell_units(run, tile, grid))


def cell_units(run: Run, tile: GeoBox, grid: GeoBox) -> pd.DataFrame:
    """A tile's rows of the table of that name, with the `cell`'s flat position in the tile."""
    (top, bottom), (left, right) = window_of(tile, grid).toranges()
    query = f"SELECT (row - ?)::BIGINT * ? + col - ? AS cell, unit, fraction, people FROM cell_units WHERE {IN_WINDOW}"
    return run.sql(query, top, tile.width, left, top, bottom, left, right)


def sum_by_group(run: Run, parts: pd.DataFrame, group: NDArray[np.int64], groups: int) -> pd.DataFrame:
    """The `people` of parts of each `unit` added up by group, with the interval and the further counts."""
    census = run.sql("SELECT population FROM units ORDER BY unit")["population"].to_numpy()
    people = sparse.csr_array((parts["people"], (group, parts["unit"])), shape=(groups, len(census)), dtype=float)
    calibration = run.sql("FROM calibration") if "calibration" in run.tables else None
    counts = interval(calibration, people, census)
    counts.insert(0, "people", people.sum(axis=1))
    return counts.join(
        pd.DataFrame(people @ further_counts_per_person(run), columns=run.record.counts), suffixes=("", "_count")
    )


def further_counts_per_person(run: Run) -> NDArray[np.float64]:
    """Each unit's further counts divided by its population: a row for each unit."""
    units = run.sql("SELECT * EXCLUDE (boundary) FROM units ORDER BY unit")
    return for_each_person(units[list(run.record.counts)], units["population"]).to_numpy(float)


def _batches(
    pieces: pd.DataFrame, shapes: Shapes, chosen: NDArray[np.int64], tile: GeoBox, cells: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    """A few pieces at a time, so that memory holds when thousands of circles overlap."""
    west, south, east, north = shapes.bounds[chosen].T / tile.resolution.x
    batch = np.cumsum(np.minimum((east - west + 1) * (north - south + 1), tile.width * tile.height)) // BATCH_CELLS
    keys = pd.Index(cells["unit"].to_numpy(np.int64) << 32 | cells["cell"].to_numpy())
    for some in np.split(chosen, np.flatnonzero(np.diff(batch)) + 1):
        covered = shapes.cover(tile, some).tocoo()
        piece = some[covered.row]
        row = keys.get_indexer(pieces["unit"].to_numpy(np.int64)[piece] << 32 | covered.col)
        parts = cells.iloc[row[row >= 0]]
        share = np.minimum(covered.data[row >= 0] / parts["fraction"].to_numpy(float), 1)
        yield parts.assign(piece=pieces.index[piece[row >= 0]], people=parts["people"].to_numpy() * share)


def _units_near(run: Run, shapes: NDArray[np.object_]) -> tuple[NDArray[np.int64], NDArray[np.object_]]:
    """The units in the shapes' bounding box, and what is mapped of each. A large run's others are never read."""
    grid = grid_of(run)
    rows, cols = window_of(subgrid_around(shapes, grid), grid).toranges()
    ids = run.sql(f"SELECT DISTINCT unit FROM cell_units WHERE {IN_WINDOW}", *rows, *cols)["unit"].tolist()
    # In one query, or with a plain list, DuckDB would unpack every boundary.
    near = run.sql("SELECT unit, boundary FROM units WHERE unit IN (SELECT unnest(?::INTEGER[])) ORDER BY unit", ids)
    units = shapely.from_wkb([bytes(boundary) for boundary in near["boundary"]])
    if (drawn := _drawn_area(run)) is not None:
        units = polygons_only(gpd.GeoSeries(units).intersection(drawn)).to_numpy()
    return near["unit"].to_numpy(np.int64), units


def _drawn_area(run: Run) -> shapely.Geometry | None:
    """The shape that the run was cut to, if any."""
    if not (drawn := run.record.region.model.area.shape):
        return None
    (shape,), _area_m2 = projected_onto(gpd.GeoSeries.from_wkt([drawn], crs=4326).segmentize(0.01), grid_of(run))
    return shape


def _intersections(shapes: NDArray[np.object_], units: NDArray[np.object_]) -> NDArray[np.object_]:
    """Most pairs lie one within the other, which is far quicker to see than to cut."""
    shapely.prepare(shapes)
    shapely.prepare(units)
    holds_unit = shapely.contains_properly(shapes, units)
    pieces = np.where(holds_unit, units, shapes)
    crossing = ~holds_unit & ~shapely.contains_properly(units, shapes)
    intricate = crossing & (shapely.get_num_coordinates(shapes) > INTRICATE_POINTS)
    pieces[crossing & ~intricate] = shapely.intersection(shapes[crossing & ~intricate], units[crossing & ~intricate])
    for _shape, pairs in groupby(np.flatnonzero(intricate), lambda pair: id(shapes[pair])):
        same = list(pairs)
        pieces[same] = _by_halves(shapes[same[0]], units[same])
    return pieces


def _by_halves(shape: shapely.Geometry, units: NDArray[np.object_]) -> NDArray[np.object_]:
    """Cut a flood zone down to half of the units at a time, rather than go through all its points for each unit."""
    if len(units) <= FEW_UNITS:
        return shapely.intersection(shape, units)
    pieces, corners = units.copy(), shapely.bounds(units)
    for half in np.array_split(np.argsort(corners[:, np.ptp(corners, axis=0).argmax()]), 2):
        box = shapely.box(*shapely.total_bounds(units[half]) + np.array([-1, -1, 1, 1]))
        pieces[half] = _by_halves(shapely.intersection(shape, box), units[half])
    return pieces


def _is_sliver(shapes: NDArray[np.object_]) -> NDArray[np.bool_]:
    return shapely.area(shapes) <= shapely.length(shapes) * SLIVER_M / 2
