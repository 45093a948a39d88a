"""Spreadsheets with coordinates or WKT, such as the POIs exported from a web map."""

import re
from collections.abc import Iterable
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from popengine.errors import PopEngineError
from popengine.inputs.files.crs import checked_crs, parse_crs
from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.numbers import parse_numbers
from popengine.inputs.files.tables import find_column, folded, read_table
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region.layers import Datum, Layer

_EAST = r"longitude|longitud|long|lon|lng|经度|經度|easting|(?<![a-z])x(?![a-z])|(?<=point)x|x(?=coord)"
_NORTH = r"latitude|latitud|lat|纬度|緯度|northing|(?<![a-z])y(?![a-z])|(?<=point)y|y(?=coord)"
_BOTH = r"location|coordinates?|lnglat|lonlat|latlng|latlong?|wkt|geom|geometry|坐标|经纬度"
_SRID = r"^SRID=(\d+);"
_WKT = r"(multi)?(point|linestring|polygon)|geometrycollection"
_WKB = r"0[01][0-9a-f]{40,}$"
_DATUM_NAMES: dict[Datum, str] = {
    "wgs84": "wgs|gps|cgcs",
    "gcj02": "gcj|amap|gaode|高德|火星|腾讯",
    "bd09": r"bd|baidu|百度",
}


def read_point_table(layer: Layer, near: Bounds | None = None) -> gpd.GeoDataFrame:
    """A point for each row, or the shape that it gives as text. Rows with no usable coordinates have no geometry.

    The columns used, and the datum that their names imply, are in `attrs`.
    """
    table = read_table(layer.path, sheet=layer.sheet, encoding=layer.encoding)
    if column := _shape_column(table, layer):
        x = y = column
        table, shapes = table.drop(columns=column), _written_shapes(table[column], layer.path)
    else:
        x, y = _coordinate_columns(table, layer)
        shapes = _points(table, x, y, layer)
    frame = gpd.GeoDataFrame(table.drop(columns="geometry", errors="ignore"), geometry=shapes)
    frame = checked_crs(frame, layer.path, crs=layer.crs, swap_axes=layer.swap_axes, near=near)
    frame.attrs = {"x": x, "y": y, "datum": _named_datum(x)}
    return frame


def _shape_column(table: pd.DataFrame, layer: Layer) -> str | None:
    """The column whose values are shapes. Where a table gives both an area and its centre, the area's."""
    columns = [find_column(table, layer.x, layer.path, "x")] if layer.x else table.columns
    dimensions = {}
    for name in columns:
        shapes = _parsed(table[name].head(1000).replace("", None).dropna().head(20))
        if 2 * shapes.notna().sum() > len(shapes):
            dimensions[name] = shapely.get_dimensions(shapes.to_numpy()).max()
    best = [name for name, dimension in dimensions.items() if dimension == max(dimensions.values())]
    if len(best) > 1:
        raise Question(_("Choose the column of {file} that holds the shapes.", file=layer.path.name), "x", best)
    return best[0] if best else None


def _parsed(texts: pd.Series) -> gpd.GeoSeries:
    """WKT, hexadecimal WKB or GeoJSON, with None for anything else."""
    shapes = np.full(len(texts), None, object)
    texts = texts.str.replace(_SRID, "", regex=True)
    for start, parse in ((_WKT, shapely.from_wkt), (_WKB, shapely.from_wkb), (r"\{", shapely.from_geojson)):
        rows = texts.str.match(start, case=False).to_numpy(bool)
        shapes[rows] = parse(texts[rows].to_numpy(object), on_invalid="ignore")
    return gpd.GeoSeries(shapes, index=texts.index)


def _written_shapes(texts: pd.Series, path: Path) -> gpd.GeoSeries:
    shapes = _parsed(texts)
    if len(broken := texts.index[shapes.isna() & texts.str.contains(r"\d")]):
        raise PopEngineError(
            _(
                "The shape in row {row} of {file} is incomplete. Excel cuts cells at 32,767 characters, so export the "
                "file again from its source.",
                row=broken[0],
                file=path.name,
            )
        )
    stated = {*texts.str.extract(_SRID)[0].dropna().astype(int), *shapely.get_srid(shapes.to_numpy()).tolist()} - {
        0,
        -1,
    }
    if len(stated) == 1:
        return shapes.set_crs(parse_crs(f"EPSG:{stated.pop()}"))
    return shapes.set_crs(4326) if (abs(shapes.total_bounds) <= (360, 180, 360, 180)).all() else shapes


def _points(table: pd.DataFrame, x: str, y: str, layer: Layer) -> gpd.GeoSeries:
    east, north = _pair(table[x]) if x == y else (_degrees(table[x]), _degrees(table[y]))
    usable = east.notna() & north.notna() & (east.ne(0) | north.ne(0))
    in_degrees = east.between(-180, 360) & north.abs().le(180)
    mostly_degrees = 2 * (usable & in_degrees).sum() > usable.sum()
    if mostly_degrees:  # A few mistyped rows must not cast doubt on the rest.
        on_earth = (east if layer.swap_axes else north).abs().le(90)
        usable &= in_degrees & (on_earth | (on_earth[usable].mean() < 0.5))
    if not usable.any():
        raise Question(
            _("The column {column} of {file} holds no coordinates.", column=x, file=layer.path.name), "x", table
        )
    return gpd.GeoSeries.from_xy(east, north, crs=4326 if mostly_degrees else None).where(usable, None)


def _coordinate_columns(table: pd.DataFrame, layer: Layer) -> tuple[str, str]:
    if layer.x:
        x = find_column(table, layer.x, layer.path, "x")
        if y := layer.y or dict(_pairs(table)).get(x) or (_pair(table[x])[0].notna().any() and x):
            return x, find_column(table, y, layer.path, "y")
        raise Question(_("Choose the column of {file} that holds the latitude.", file=layer.path.name), "y", table)
    pairs = _pairs(table)
    # A file may give each point twice, as the web map had it and converted.
    for wanted in (layer.datum or "wgs84", None, "gcj02", "bd09", "wgs84"):
        if found := [pair for pair in pairs if _named_datum(pair[0]) == wanted]:
            return found[0]
    raise Question(_("Choose the column of {file} that holds the longitude.", file=layer.path.name), "x", table)


def _pairs(columns: Iterable[str]) -> list[tuple[str, str]]:
    """Columns whose names differ only in their word for the axis, then columns that hold both axes."""

    def by_rest(axis: str) -> dict[str, str]:
        names = {name: name.lower().replace("_", " ") for name in columns}
        return {folded(re.sub(axis, "", text)): name for name, text in names.items() if re.search(axis, text)}

    easts, norths = by_rest(_EAST), by_rest(_NORTH)
    pairs = [(name, norths[rest]) for rest, name in easts.items() if rest in norths]
    return pairs + [(name, name) for name in columns if re.search(f"(?:{_BOTH})$", folded(name))]


def _named_datum(column: str) -> Datum | None:
    return next((datum for datum, names in _DATUM_NAMES.items() if re.search(names, column.lower())), None)


def _pair(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    parts = column.str.extract(r"(-?\d+\.\d+)[^\d-]+(-?\d+\.\d+)").astype(float)
    return (parts[1], parts[0]) if folded(str(column.name)).startswith("lat") else (parts[0], parts[1])


def _degrees(column: pd.Series) -> pd.Series:
    """Decimal degrees, also from degrees, minutes and seconds such as 121°28'30"E."""
    # In a coordinate a lone comma can only be the decimal mark.
    numbers = parse_numbers(column.str.replace(r"^(-?\d{1,3}),(\d+)$", r"\1.\2", regex=True))
    number = r"(\d+(?:\.\d+)?)"
    others = column[numbers.isna()]
    parts = others.str.extract(rf"{number}(?: *[°度](?: *{number} *['′分](?: *{number})?)?| *[NSEW]$)").astype(float)
    unsigned = parts[0] + parts[1].fillna(0) / 60 + parts[2].fillna(0) / 3600
    return numbers.fillna(unsigned.mask(others.str.contains("[-SW南西]"), -unsigned))
