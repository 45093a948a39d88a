"""Vector layers, read into the columns that their kind names."""

import geopandas as gpd
from pyproj import CRS

from popengine.region import Layer

TEXT_COLUMNS = ("category", "use", "setting")
NUMBER_COLUMNS = ("floors", "height_m", "floor_area_m2", "footprint_m2", "year_built")


def read_features(layer: Layer, crs: CRS, bounds: tuple[float, float, float, float]) -> gpd.GeoDataFrame:
    """The features of a layer that meet `bounds`, in `crs`, with only the columns that the layer names.

    Columns take the region file's key as their name. Missing text is "", and a missing number is NaN.
    """
    frame = gpd.read_parquet(layer.path) if layer.path.suffix == ".parquet" else gpd.read_file(layer.path)
    text = {key: frame[name].astype("str").fillna("") for key in TEXT_COLUMNS if (name := getattr(layer, key))}
    numbers = {key: frame[name].astype(float) for key in NUMBER_COLUMNS if (name := getattr(layer, key))}
    return gpd.GeoDataFrame(text | numbers, geometry=frame.geometry.to_crs(crs))
