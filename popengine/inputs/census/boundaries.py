"""Boundary features as places: one valid shape for each unit."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from popengine.errors import PopEngineError
from popengine.inputs.files.datum import is_ballpark
from popengine.inputs.files.longitudes import central_longitude, continuous
from popengine.inputs.files.polygons import polygons_in, polygons_only
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import CensusLevel

# Neighbours that were drawn apart overlap in slivers, which do no harm: cells are shared by covered fraction.
_SLIVER_SHARE = 0.01


def unit_shapes(
    shapes: gpd.GeoSeries, level: CensusLevel, above: gpd.GeoDataFrame | None, notes: list[str]
) -> gpd.GeoSeries:
    """A valid polygon for each feature, empty where it has no area. Points get the area that is nearest to them."""
    file = level.boundaries.name
    if is_ballpark(shapes.crs):
        notes.append(
            _(
                "{file} is in {crs}, which has no published shift to WGS 84, so it may lie about 100 m from other "
                "layers. Give its `shift` if you know it.",
                file=file,
                crs=shapes.crs.name,
            )
        )
    shapes = shapes if above is None else continuous(shapes.to_crs(above.crs), central_longitude(above.geometry))
    if shapes.geom_type.dropna().isin(["Point", "MultiPoint"]).all() and above is not None:
        notes.append(
            _("{file} has points, so its areas are approximate: each is the land nearest its point.", file=file)
        )
        return _nearest_areas(shapes.centroid if shapes.crs.is_projected else shapes.representative_point(), above)
    polygons = polygons_only(shapes)
    if polygons.is_empty.all():
        raise PopEngineError(
            _(
                "{file} has no polygons. For villages that are only points, first add the polygons of their "
                "townships as a coarser level.",
                file=file,
            )
        )
    if repaired := (shapes.notna() & ~shapes.is_valid).sum():
        notes.append(_("Invalid polygons in {file} were repaired: {count}.", file=file, count=repaired))
    return polygons


def merged_shapes(shapes: gpd.GeoSeries, groups: pd.Series) -> gpd.GeoSeries:
    """One shape for each group, indexed by group. Groups of one keep their shape untouched."""
    merged = shapes.set_axis(groups.to_numpy())[~groups.duplicated().to_numpy()].copy()
    several = groups.duplicated(keep=False)
    for group, parts in shapes[several].groupby(groups[several]):
        merged[group] = parts.union_all()
    return merged


def containing(shapes: gpd.GeoSeries, parents: gpd.GeoSeries) -> np.ndarray:
    """The position of the parent that each shape lies in, or -1."""
    found = np.full(len(shapes), -1)
    parent, shape = shapes.representative_point().sindex.query(parents, predicate="intersects")
    found[shape] = parent
    return found


def without_overlaps(units: gpd.GeoDataFrame, notes: list[str]) -> gpd.GeoSeries:
    """The units' shapes, with land that two of them claim given to the smaller. A unit never loses all its land."""
    shapes = np.array(units.geometry.values)
    areas = shapely.area(shapes)
    rough = shapely.simplify(shapes, np.sqrt(areas) / 500, preserve_topology=False)
    rough = shapely.make_valid(rough, method="structure")
    one, other = shapely.STRtree(rough).query(rough, predicate="intersects")
    is_larger = (areas[one] > areas[other]) | ((areas[one] == areas[other]) & (one > other))
    large, small = one[is_larger], other[is_larger]
    real = shapely.area(shapely.intersection(rough[large], rough[small])) > _SLIVER_SHARE * areas[small]
    repaired = shapes.copy()
    for unit, others in pd.Series(small[real]).groupby(large[real]):
        rest = shapes[unit].difference(shapely.union_all(shapes[others]))
        if rest.area > _SLIVER_SHARE * areas[unit]:
            repaired[unit] = rest
        elif len(others) > 1 and units["population"].iloc[unit] > 0:
            raise PopEngineError(
                _(
                    "{unit} is wholly covered by other units ({others}), so its people would be counted twice. "
                    "Leave it out (`leave_out`), or put it in a coarser level.",
                    unit=units["name"].iloc[unit],
                    others=some_of(units["name"].iloc[others]),
                )
            )
    if real.any():
        names = units["name"].iloc[np.unique(large[real])]
        notes.append(_("Where units overlap, the smaller keeps the land. This affects: {units}.", units=some_of(names)))
    return gpd.GeoSeries(repaired, index=units.index, crs=units.crs)


def _nearest_areas(points: gpd.GeoSeries, parents: gpd.GeoDataFrame) -> gpd.GeoSeries:
    metric = parents.estimate_utm_crs() if parents.crs.is_geographic else parents.crs
    spots, outlines = points[points.notna() & ~points.is_empty].to_crs(metric), polygons_in(parents.geometry, metric)
    areas = gpd.GeoSeries([shapely.Polygon()] * len(points), index=points.index, crs=metric)
    for parent, group in spots.groupby(outlines.sindex.nearest(spots, return_all=False)[1]):
        outline = outlines.iloc[parent]
        sites, site_of = np.unique(group.get_coordinates(), axis=0, return_inverse=True)
        cells = shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=outline, ordered=True)
        cells = shapely.get_parts(cells) if len(sites) > 1 else np.array([outline])
        areas[group.index] = shapely.intersection(cells[site_of], outline)
    return polygons_in(areas, parents.crs, central_longitude(parents.geometry))
