"""Each unit's people by the class or depth band of a raster."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.features import rasterize
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from popengine.errors import PopEngineError
from popengine.grid.tiles import tiles
from popengine.inputs.raster_files import opened_tiles, raster_paths, usable_raster
from popengine.inputs.rasters import DRIVERS, open_raster, read_values
from popengine.messages import _
from popengine.region import Layer
from popengine.results.areas import project
from popengine.results.counts import cell_units, grid_of, under
from popengine.results.run import Run

MAX_CLASSES = 100
TILE_SAMPLES = 1280
"""Along a tile's side."""


@dataclass(frozen=True)
class Hazard:
    """A user's raster, ready to be read."""

    name: str
    path: Path
    footprint: shapely.Geometry
    """Its extent in the grid's CRS."""
    whole_numbers: bool


def people_by_value(run: Run, hazard: Hazard, bands: Sequence[float] = ()) -> pd.DataFrame:
    """The `people` of each `unit` in each `class`: a band above one of `bands`, or else a value other than 0."""
    grid, limits = grid_of(run), np.unique(np.float32(bands))
    samples = 10 if run.record.cells < 1e6 else 5
    units = run.shapes().geometry.to_numpy()
    found, seen = [], set()
    with open_raster(hazard.path) as raster:
        for tile in tiles(under(np.array([hazard.footprint]), grid), TILE_SAMPLES // samples):
            if len(cells := cell_units(run, tile, grid).query("people > 0")):
                values, people = _sample(raster, tile, samples, cells, units)
                codes = np.searchsorted(limits, values) * ~np.isnan(values) if bands else np.nan_to_num(values)
                found.append(_sum_by_code(cells["unit"].to_numpy(), codes, people))
                seen.update(found[-1]["class"])
                _check_classes(seen, hazard.name)
    parts = pd.concat(found) if found else pd.DataFrame({"class": [], "unit": [], "people": []}, dtype=int)
    parts = parts.groupby(["class", "unit"], as_index=False).sum()
    labels = dict(enumerate(band_labels(limits), 1)) if bands else {code: f"{code:.0f}" for code in sorted(seen)}
    return parts.assign(**{"class": pd.Categorical(parts["class"].map(labels), list(labels.values()))})


def is_raster(path: Path) -> bool:
    return any(file.suffix.lower() in DRIVERS for file in raster_paths(path))


def read_hazard(run: Run, path: Path, crs: str | None = None) -> Hazard:
    """A raster, or a zip of its tiles, that meets a run."""
    file, grid = Layer(kind="continuous", path=path, crs=crs), grid_of(run)
    outline = shapely.box(*grid.geographic_extent.boundingbox)
    with opened_tiles(file, outline) as rasters:
        extents = [gpd.GeoSeries([GeoBox(r.shape, r.transform, None).extent.geom], crs=r.crs) for r in rasters]
        whole_numbers = np.dtype(rasters[0].dtypes[0]).kind in "iu"
    footprint = shapely.union_all([project(extent, grid)[0] for extent in extents])
    return Hazard(path.name, usable_raster(file, outline), footprint, whole_numbers)


def band_labels(limits: NDArray[np.float32]) -> list[str]:
    ticks = [np.format_float_positional(limit, trim="-") for limit in limits]
    closed = [_("Over {low}, up to {high}", low=low, high=high) for low, high in pairwise(ticks)]
    return [*closed, _("Over {low}", low=ticks[-1])]


def _sample(
    raster: DatasetReader, tile: GeoBox, samples: int, cells: pd.DataFrame, units: NDArray[np.object_]
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """The raster at evenly spread points of each cell, and the people that each point stands for.

    Only the points within the unit get its people, or the sea's values would be given to the coast.
    """
    fine = tile.zoom_to((tile.height * samples, tile.width * samples))
    row, col = np.divmod(cells["cell"].to_numpy(), tile.width)

    def by_cell(image: NDArray[np.generic]) -> NDArray[np.generic]:
        return image.reshape(tile.height, samples, tile.width, samples)[row, :, col].reshape(len(cells), -1)

    place = {"crs": tile.crs.wkt, "transform": fine.transform, "width": fine.width, "height": fine.height}
    with WarpedVRT(raster, **place, dtype="float32", nodata=np.nan, tolerance=0.01) as warped:
        values = by_cell(read_values(warped, 1, Window(0, 0, fine.width, fine.height)))
    near = cells["unit"].unique()
    shapes = zip(shapely.clip_by_rect(units[near], *tile.pad(1).boundingbox), near, strict=True)
    owner = rasterize(shapes, tuple(fine.shape), fill=-1, transform=fine.transform, dtype="int32")
    inside = by_cell(owner) == cells[["unit"]].to_numpy()
    inside[~inside.any(axis=1)] = True
    return values, inside * (cells["people"].to_numpy() / inside.sum(axis=1))[:, None]


def _sum_by_code(unit: NDArray[np.int64], codes: NDArray[np.number], people: NDArray[np.float64]) -> pd.DataFrame:
    kept = (codes != 0) & (people > 0)
    points = pd.DataFrame({"class": codes[kept], "unit": np.repeat(unit, kept.sum(axis=1)), "people": people[kept]})
    return points.groupby(["class", "unit"], as_index=False, sort=False).sum()


def _check_classes(codes: set[float], file: str) -> None:
    if len(codes) > MAX_CLASSES or any(code % 1 for code in codes):
        raise PopEngineError(
            _("{file} holds measurements, not classes. Give the limits of bands, such as 0, 0.5, 1, 2.", file=file)
        )
