"""The features of a vector layer around a region, batch by batch."""

from collections.abc import Iterator
from functools import cached_property
from typing import cast

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.crs import check_crs, is_usable, misses_region
from popengine.inputs.files.datum import corrected, correction
from popengine.inputs.files.longitudes import Bounds, continuous, meeting
from popengine.inputs.files.polygons import Geometries, enclosed
from popengine.inputs.files.rasters import LON_LAT
from popengine.inputs.files.tables import find_column
from popengine.inputs.files.transformers import bounds_in
from popengine.inputs.files.vectors.batches import Rows, from_wkb
from popengine.inputs.files.vectors.flat import FlatGeometries, Floats
from popengine.inputs.files.vectors.wkb import plain_shapes
from popengine.inputs.layers.vector_layers.cleaning import cleaned_shapes, is_clean
from popengine.inputs.layers.vector_layers.columns import ColumnReader
from popengine.inputs.layers.vector_layers.layer_files import open_layer
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import Layer
from popengine.region.layers import COLUMN_LABELS, KINDS


class FeatureStream:
    """The features that meet `bounds`, which are in `crs`, with only the columns that the layer names.

    It can be read once. Each batch has the packed shapes, cleaned and in the stream's own `crs`, and what `columns`
    made of the attributes. A layer with no usable feature in `bounds` is refused as the stream ends.
    """

    def __init__(self, layer: Layer, crs: CRS | str, bounds: Bounds) -> None:
        self.layer, self._lon_lat = layer, bounds_in(bounds, crs, LON_LAT)
        self._file, self.datum = open_layer(layer, self._lon_lat)
        self._extent = np.full(4, np.nan)
        if not is_usable(self._file.crs):
            self._check(shapely.bounds(self._first_shapes()))  # which asks for it
        file_crs = cast(CRS, self._file.crs)
        self._correction = correction(file_crs, self.datum, layer.shift)
        self.crs = CRS(LON_LAT) if self._correction else file_crs
        self.window = bounds_in(bounds, crs, self.crs)
        box = bounds_in(bounds, crs, file_crs)
        self._box = box if -np.inf < box[0] < box[2] < np.inf else None
        header = pd.DataFrame(columns=self._file.columns)
        keys = [key for key in COLUMN_LABELS if getattr(layer, key)]
        names = {key: find_column(header, getattr(layer, key), layer.path, key) for key in keys}
        self.columns = ColumnReader(layer, names, file_crs)
        self.count = 0
        self.unplaced = 0
        """The rows that have no position."""
        self._any_near = self._near_if_swapped = False

    def __iter__(self) -> Iterator[pa.Table]:
        for wkb, attributes in self._file.read(list(dict.fromkeys(self.columns.names.values())), self._box):
            if len(wkb) and len(batch := self._batch((wkb, attributes))):
                self.count += len(batch)
                limits.FEATURES.enforce(self.count, self.layer.path.name)
                yield batch
        if not self.count:
            raise self._why_empty()

    def _batch(self, rows: Rows) -> pa.Table:
        """Plain shapes that need no work go straight from WKB to flat arrays. Only the rest go through Shapely."""
        wkb, attributes = rows
        packed = plain_shapes(wkb)
        plain = FlatGeometries.unpacked(packed)
        self._check(plain.bounds)
        if self._correction:
            plain = FlatGeometries.unpacked(packed, self._correction)
            packed = plain.packed()
        in_place = self._is_in_place(plain.bounds)
        near = self._near(plain.bounds) & in_place
        ready = near & is_clean(plain, self.layer.kind, self.window)
        position = np.where(ready, np.arange(len(wkb)), -1)
        if len(rest := np.flatnonzero(~in_place | (near & ~ready))):
            shapes = self._cleaned(from_wkb(wkb.take(rest)))
            usable = np.flatnonzero(~shapely.is_missing(shapes))
            position[rest[usable]] = len(packed) + usable
            packed = pa.concat_tables([packed, FlatGeometries.of(shapes).packed()])
        if not ready.all():
            packed = packed.take(position[position >= 0])
            attributes = attributes.iloc[np.flatnonzero(position >= 0)] if self.columns.names else attributes
        for key, values in self.columns.add(attributes).items():
            packed = packed.append_column(key, pa.array(values))
        return packed

    def _is_in_place(self, boxes: Floats) -> NDArray[np.bool_]:
        """Which shapes have a position, and need no turn round the globe."""
        west, east = boxes[:, 0] - self._centre, boxes[:, 2] - self._centre
        return (west > -180) & (east < 180) & (east - west <= 180) if self.crs.is_geographic else ~np.isnan(west)

    def _placed(self, shapes: Geometries) -> Geometries:
        in_file = gpd.GeoSeries(shapes, crs=self._file.crs)
        return continuous(corrected(in_file, self.datum, self.layer.shift), self._centre).to_numpy().copy()

    def _cleaned(self, shapes: Geometries) -> Geometries:
        """None for each that is not near, or not usable."""
        self._check(boxes := shapely.bounds(shapes))
        self.unplaced += int(np.isnan(boxes[:, 0]).sum())
        shapes = self._placed(shapes)
        shapes[~self._near(shapely.bounds(shapes))] = None
        is_outlined = self.layer.kind in ("buildings", "areas") and shapely.get_dimensions(shapes).max() == 1
        if is_outlined and not self._has_polygons:  # as drawn in CAD
            shapes = enclosed(shapes)
        return cleaned_shapes(shapes, self.layer.kind, self.window)

    @cached_property
    def _has_polygons(self) -> bool:
        for wkb, _attributes in self._file.read([], self._box):
            shapes = from_wkb(wkb)
            if meeting(shapely.bounds(self._placed(shapes[shapely.get_dimensions(shapes) == 2])).T, self.window).any():
                return True
        return False

    @property
    def _centre(self) -> float:
        return (self.window[0] + self.window[2]) / 2

    def _near(self, boxes: Floats) -> NDArray[np.bool_]:
        near = meeting(boxes.T, self.window)
        self._any_near |= bool(near.any())
        if not self._any_near:
            self._near_if_swapped |= bool(meeting(boxes.T[[1, 0, 3, 2]], self.window).any())
        return near

    def _check(self, boxes: Floats) -> None:
        """That all the coordinates so far fit the file's CRS."""
        west, south, east, north = np.vstack([self._extent, boxes]).T
        self._extent = np.array([*map(np.fmin.reduce, (west, south)), *map(np.fmax.reduce, (east, north))])
        check_crs(self._file.crs, tuple(self._extent), self.layer.path, stated=bool(self.layer.crs), near=self._lon_lat)

    def _first_shapes(self) -> Geometries:
        return next((from_wkb(wkb) for wkb, _attributes in self._file.read([], None)), np.empty(0, object))

    def _why_empty(self) -> PopEngineError:
        file = self.layer.path.name
        if self._any_near:
            kind = _(KINDS[self.layer.kind])
            return Question(_("The shapes in {file} cannot be used as: {kind}.", file=file, kind=kind), "kind")
        self._check(boxes := shapely.bounds(self._first_shapes()))  # The box may have left them out.
        if np.isnan(self._extent).all():
            return PopEngineError(_("{file} has no shapes in it.", file=file))
        self._near(boxes)
        if self._near_if_swapped:
            problem = _("{file} has its two coordinates the wrong way round.", file=file)
            return Question(problem, "swap_axes", [not self.layer.swap_axes])
        return misses_region(file)
