"""Whether a population grid holds people per cell or people per km²."""

import math
import re

import numpy as np
from rasterio.io import DatasetReader
from shapely.geometry.base import BaseGeometry

from popengine.inputs.files.rasters import geobox_of, row_areas_km2, window_around
from popengine.inputs.layers.previews import Canvas
from popengine.inputs.questions import Preview, Question
from popengine.messages import _
from popengine.region import Layer
from popengine.region.layers import DataFile

CENSUS_TELLS = 3
"""Where the two readings differ by this factor or more, the census total tells them apart."""
FAR_OFF, CLOSE = math.log(1.5), math.log(1.1)
"""Of a grid's total from the census. Published grids are often a third off in a small region."""
SAME = 0.02
"""The share by which areas may differ and make no difference."""
_PER_KM2 = re.compile(r"(per|/).?(sq.*|square.?)?(km|kilomet)|km.?(-2|⁻²)", re.IGNORECASE)
_DENSITY_NAME = re.compile(r"(?<![a-z])pd(?![a-z])|dens|per.?km|密度", re.IGNORECASE)


def holds_people(file: DataFile) -> bool:
    return not isinstance(file, Layer) or file.kind == "population"


def is_density(
    file: DataFile, tiles: list[DatasetReader], outline: BaseGeometry, people: float | None, *, is_upload: bool = False
) -> bool:
    """As the region file or the raster's own unit says; else the reading that comes nearer the census.

    The census cannot tell with cells of about 1 km², and a run reads its layers without it. An upload is then asked
    about. A region file means people per cell, and is asked about if anything speaks against that.
    """
    if not holds_people(file) or file.density is not None:
        return holds_people(file) and bool(file.density)
    if _PER_KM2.search(tiles[0].units[0] or tiles[0].tags(1).get("units", "")):
        return True
    areas_km2 = row_areas_km2(geobox_of(tiles[0], window_around(tiles[0], outline)))
    if abs(areas_km2 - 1).max() < SAME:
        return False
    canvas = Canvas(outline, 256)
    as_counts, as_density = np.sum([canvas.people(tile) for tile in tiles], axis=0)
    if not as_counts > 0:
        return False
    counts_off, density_off = (abs(math.log(total / people)) if people else 0 for total in (as_counts, as_density))
    is_near_1_km2 = 1 / CENSUS_TELLS < areas_km2.mean() < CENSUS_TELLS
    if people and not is_near_1_km2 and (is_upload or not isinstance(file, Layer)):
        return density_off < counts_off
    is_named = _DENSITY_NAME.search(f"{file.path.name} {tiles[0].name.rpartition('/')[2]}")
    only_density_fits = not isinstance(file, Layer) and counts_off > FAR_OFF and density_off < CLOSE
    # A layer only weighs cells against each other, so its reading matters where its pixels differ in area.
    moves_people = isinstance(file, Layer) and np.ptp(areas_km2) > SAME * areas_km2.mean()
    if is_named or (is_near_1_km2 and (is_upload or only_density_fits or moves_people)):
        problem = _("Are the values of {file} people per km², or people per cell?", file=file.path.name)
        if people:
            problem += " " + _("The census has {people:,.0f}.", people=people)
        previews: dict[int, Preview] = {True: Preview(as_density), False: Preview(as_counts)}
        raise Question(problem, "density", [True, False], previews)
    return False
