"""A region's own points of interest, to use as facilities."""

import geopandas as gpd
import pandas as pd
from pyproj import CRS

from popengine.analysis.access.streets import MARGIN_M
from popengine.analysis.zonal.overlay import grid_of
from popengine.inputs.files.rasters import outline_of
from popengine.inputs.layers.usable import usable_parts
from popengine.inputs.layers.vector_layers import read_features
from popengine.region import Region
from popengine.runs.run import Run


def points_of_interest(run: Run, region: Region) -> gpd.GeoDataFrame:
    """Those in and near a run, each with its `category`, which is the layer's name if it has none."""
    grid, layers = grid_of(run), [gpd.GeoDataFrame({"category": []}, geometry=[], crs=run.record.crs)]
    for name, layer in region.layers.items():
        parts = usable_parts(layer, outline_of(grid)).values() if layer.kind in ("pois", "osm") else ()
        for part in (part for part in parts if part.kind == "pois"):
            points = read_features(part, CRS(grid.crs), grid.boundingbox.buffered(MARGIN_M).bbox)
            category = points["category"].replace("", name) if "category" in points else name
            layers.append(points[["geometry"]].assign(category=category).to_crs(run.record.crs))
    return pd.concat(layers, ignore_index=True)
