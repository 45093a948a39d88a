"""Covariates of raster layers."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.io import DatasetReader

from popengine.covariates.covariate import Covariate
from popengine.covariates.from_vectors import BUILT_SHARE, land_class
from popengine.covariates.wild_values import HEADROOM, listing, tamed, upper_bound, wildest
from popengine.errors import PopEngineError
from popengine.grid.resampling import MAX_SAMPLES, Patch, pixels_per_cell
from popengine.inputs.files.rasters import open_raster
from popengine.inputs.files.transformers import reprojected
from popengine.messages import N_, _
from popengine.region import Layer

MAX_CLASSES = 32
SURVEY_PIXELS = 1000
BOUND_PIXELS = 3000
"""About how many pixels across a raster is read to find its classes, and its wild values."""
HEADROOMS = {"activity": HEADROOM, "population": 5 * HEADROOM}
"""The kinds whose values count in proportion, and so are bounded. People crowd far more unevenly than light."""


@dataclass(frozen=True)
class Raster:
    """The source of a raster layer's covariates."""

    covariates: tuple[Covariate, ...]
    layer: Layer
    pixels_per_cell: float
    classes: tuple[int, ...] = ()
    bound: float = np.inf
    bounded: pd.DataFrame | None = None

    def measure(self, tile: GeoBox) -> NDArray[np.float32]:
        with open_raster(self.layer.path, overviews=self.layer.kind in ("elevation", "continuous")) as raster:
            bands = raster.indexes if self.layer.kind == "continuous" else [1]
            area = tile.pad(1) if self.layer.kind == "elevation" else tile
            patches = [Patch.read(raster, band, area, self.pixels_per_cell) for band in bands]
        if self.layer.kind in HEADROOMS:
            patches = [replace(patch, pixels=tamed(np.maximum(patch.pixels, 0), self.bound)) for patch in patches]
        match self.layer.kind:
            case "classes":
                return self._land_cover(patches[0])
            case "elevation":
                return _terrain(patches[0].values(), tile.transform.a)
            case "population":
                return patches[0].counts()[None]
        return np.stack([patch.values() for patch in patches])

    def _land_cover(self, patch: Patch) -> NDArray[np.float32]:
        shares = patch.shares(np.array(self.classes, np.float32))
        marked = [np.isin(self.classes, _numbers(classes)) for classes in (self.layer.built, self.layer.empty)]
        return np.concatenate([shares, *(shares[chosen].sum(axis=0)[None] for chosen in marked if chosen.any())])


def raster_source(name: str, layer: Layer, parts: list[GeoBox]) -> Raster:
    """`parts` are the grid's `far_apart_parts`, so that what lies between two islands has no say."""
    with open_raster(layer.path) as raster:
        scale = pixels_per_cell(raster, parts[0])
        if layer.kind == "classes":
            classes = _classes(raster, layer, parts, scale)
            return Raster(_class_covariates(name, layer, classes), layer, scale, classes)
        bands = [str(band) if raster.count > 1 else "" for band in raster.indexes]
        bound, bounded = _wild_pixels(raster, layer, parts, scale) if layer.kind in HEADROOMS else (np.inf, None)
    covariates = {
        "activity": [Covariate(name, N_("level"), basic=True, presence=True, smooth=True)],
        "population": [Covariate(name, N_("people"), basic=True, presence=True, smooth=True, role="population")],
        "elevation": [
            Covariate(name, N_("elevation"), basic=True, role="elevation"),
            Covariate(name, N_("slope"), basic=True),
        ],
        "continuous": [Covariate(name, N_("value"), band, basic=True) for band in bands],
    }
    return Raster(tuple(covariates[layer.kind]), layer, scale, bound=bound, bounded=bounded)


def _wild_pixels(raster: DatasetReader, layer: Layer, parts: list[GeoBox], scale: float) -> tuple[float, pd.DataFrame]:
    """The bound on the pixels under the grid, and a listing of those above it."""
    patches = _survey(raster, parts, scale, BOUND_PIXELS)
    pixels = np.concatenate([patch.pixels.ravel() for patch in patches])
    bound = upper_bound(pixels, HEADROOMS[layer.kind])
    wild = wildest(pixels, bound)
    starts = np.cumsum([0, *(patch.pixels.size for patch in patches)])
    owners = starts.searchsorted(wild, "right") - 1
    places = [patches[owner].centre_of(at - starts[owner]) for owner, at in zip(owners, wild, strict=True)]
    xy = raster.transform @ tuple(np.reshape(places, (-1, 2)).T)
    return bound, listing(
        N_("value"), pixels[wild], bound, reprojected(np.column_stack(xy), raster.crs.wkt, "EPSG:4326")
    )


def _survey(raster: DatasetReader, parts: list[GeoBox], scale: float, pixels_across: int) -> list[Patch]:
    """The pixels under the whole grid, thinned if there are many."""
    cells_across = math.hypot(*(max(part.shape) for part in parts))
    return [Patch.read(raster, 1, part, max(scale * cells_across * MAX_SAMPLES / pixels_across, 1)) for part in parts]


def _terrain(elevation_m: NDArray[np.float32], cell_size_m: float) -> NDArray[np.float32]:
    """Elevation and slope in degrees, from elevation with a border of one cell."""
    down, across = elevation_m[2:, 1:-1] - elevation_m[:-2, 1:-1], elevation_m[1:-1, 2:] - elevation_m[1:-1, :-2]
    gradient = np.sqrt(down**2 + across**2) / np.float32(2 * cell_size_m)
    return np.stack([elevation_m[1:-1, 1:-1], np.arctan(gradient) * np.float32(180 / np.pi)])


def _classes(raster: DatasetReader, layer: Layer, parts: list[GeoBox], scale: float) -> tuple[int, ...]:
    """The commonest classes under the grid, and those that the layer names."""
    pixels = np.concatenate([patch.pixels.ravel() for patch in _survey(raster, parts, scale, SURVEY_PIXELS)])
    codes, counts = np.unique(pixels[~np.isnan(pixels)], return_counts=True)
    if (codes % 1).any():
        raise PopEngineError(_('{file} holds measurements, not classes. Give it kind = "continuous".', file=layer.path))
    common = codes[np.argsort(-counts, kind="stable")[:MAX_CLASSES]]
    return tuple(sorted({*map(int, common), *_numbers(layer.built), *_numbers(layer.empty)})) or (0,)


def _class_covariates(name: str, layer: Layer, classes: tuple[int, ...]) -> tuple[Covariate, ...]:
    built = _numbers(layer.built)
    covariates = [land_class(Covariate(name, N_("share"), str(code)), built=code in built) for code in classes]
    if built:
        covariates.append(Covariate(name, BUILT_SHARE, basic=True, presence=True, smooth=True, role="built"))
    if layer.empty:
        covariates.append(Covariate(name, N_("empty share"), role="empty"))
    return tuple(covariates)


def _numbers(classes: tuple[int | str, ...] | None) -> list[int]:
    try:
        return [int(code) for code in classes or ()]
    except ValueError as error:
        raise PopEngineError(_("A raster's classes are numbers, unlike {classes}.", classes=classes)) from error
