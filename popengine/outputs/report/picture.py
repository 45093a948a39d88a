"""The report's pictures, as SVG or PNG.

A map is an image in a template, so that a run with no charts is spared the loading of matplotlib.
"""

import base64
import io
import json
import math
import textwrap
from dataclasses import asdict
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from PIL import Image
from rasterio.enums import Resampling

from popengine.analysis.run_cache import cached_for
from popengine.grid.coverage import cover
from popengine.messages import _, current_language
from popengine.outputs.maps import Scale, grid_scale
from popengine.outputs.report.blocks import AreaMap, Bars, Curves, GridMap, Picture, Plots, length
from popengine.outputs.report.typesetting import png_of, render
from popengine.runs.provenance import byline, facts
from popengine.runs.run import Run

MAP_PX = 1300, 1000
"""The most that a map may be wide and high. It is shown at half that."""
CREDIT_LETTERS = 85
"""A line of credits fits the page even when it is all Chinese."""
SCALE_BAR_PX = 260
MOST_SOLID_BORDERS, MOST_BORDERS = 300, 2000
BORDER = np.array([70, 84, 98, 255])


def write_map(run: Run, path: Path) -> None:
    """Save a run's map as a PNG, with its title, total, legend, scale bar and credits."""
    subtitle = " · ".join([_("{people:,.0f} people", people=run.record.people), byline(run)])
    credits = facts(run).get("CREDITS")
    path.write_bytes(
        png_of(_grid_map(run, title=run.record.region.name, subtitle=subtitle, credits=credits.text if credits else ""))
    )


def svg_of(run: Run, block: Picture) -> str:
    """Charts are cached, which spares the Accuracy page and every adjusted run the loading of matplotlib."""
    match block:
        case GridMap():
            return _grid_map(block.run)
        case AreaMap():
            shape, transform = _canvas(*block.shapes.total_bounds)
            labels = _labels(block.shapes, shape, transform)
            return _map(np.append(np.nan, block.values)[labels], labels, block.scale, transform.a)
    content = json.dumps([current_language(), asdict(block)], default=_plain)
    return cached_for(run.original, content, partial(_chart, block))


def _plain(value: np.ndarray | np.generic | slice) -> object:
    return None if isinstance(value, slice) else value.tolist()


def _chart(block: Bars | Curves | Plots) -> str:
    from popengine.outputs.report.charts import chart

    return chart(block)


def _grid_map(run: Run, **titles: str) -> str:
    with rasterio.open(run.grid) as grid:
        shape, transform = _canvas(*grid.bounds)
        resampling = Resampling.average if shape[1] < grid.width else Resampling.nearest
        people = grid.read(1, out_shape=shape, resampling=resampling)
        people[people == grid.nodata] = np.nan
    labels = (~np.isnan(people)).astype(np.int32)
    if run.sql("SELECT count(*) FROM units").iat[0, 0] <= MOST_BORDERS:
        labels *= _labels(run.shapes().geometry, shape, transform)
    return _map(people * 1e4 / run.record.region.cell_size_m**2, labels, grid_scale(run.grid), transform.a, **titles)


def _canvas(west: float, south: float, east: float, north: float) -> tuple[tuple[int, int], Affine]:
    pixel_m = max((east - west) / MAP_PX[0], (north - south) / MAP_PX[1])
    shape = max(round((north - south) / pixel_m), 1), max(round((east - west) / pixel_m), 1)
    return shape, Affine(pixel_m, 0, west, 0, -pixel_m, north)


def _labels(shapes: gpd.GeoSeries, shape: tuple[int, int], transform: Affine) -> NDArray[np.int32]:
    """The shape at each pixel that is mostly covered, numbered from 1."""
    parts, labels = cover(shapes, GeoBox(shape, transform, None)).tocoo(), np.zeros(math.prod(shape), np.int32)
    for chosen in (parts.data <= 0.5, parts.data > 0.5):
        labels[parts.col[chosen]] = parts.row[chosen] + 1
    return (labels * (np.bincount(parts.col, parts.data, len(labels)) >= 0.5)).reshape(shape)


def _map(
    values: NDArray[np.floating],
    labels: NDArray[np.int32],
    scale: Scale,
    pixel_m: float,
    title: str = "",
    subtitle: str = "",
    credits: str = "",
) -> str:
    pixels, palette = scale.classes(values), scale.palette
    edged = np.pad(labels if labels.max() <= MOST_BORDERS else labels > 0, 1)
    pixels[(edged[1:-1, 1:-1] != edged[2:, 1:-1]) | (edged[1:-1, 1:-1] != edged[1:-1, 2:])] += len(palette)
    borders = np.broadcast_to(BORDER, palette.shape) if labels.max() <= MOST_SOLID_BORDERS else (palette + BORDER) // 2
    image, picture = Image.fromarray(pixels), io.BytesIO()
    image.putpalette(np.vstack([palette, borders]).astype(np.uint8).tobytes(), "RGBA")
    image.save(picture, "PNG", compress_level=3)
    bar_m = _round_step(pixel_m * SCALE_BAR_PX)
    return render(
        "map.svg",
        picture=base64.b64encode(picture.getvalue()).decode(),
        width=pixels.shape[1] / 2,
        height=pixels.shape[0] / 2,
        scale=scale,
        bar=bar_m / pixel_m / 2,
        bar_label=length(bar_m),
        title=title,
        subtitle=subtitle,
        credits=textwrap.wrap(credits, CREDIT_LETTERS),
    )


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is no more than `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step == 1 or step * power <= most)
