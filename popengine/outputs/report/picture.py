"""The maps of the report, as SVG or PNG."""

import json
import math
import textwrap
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.features import rasterize

from popengine.messages import _
from popengine.outputs.maps import Scale, grid_scale
from popengine.outputs.report.blocks import AreaMap, Bars, Curves, GridMap, Picture, Plots, length
from popengine.outputs.report.charts import GREY, INK, WIDTH_IN, as_svg, bar_chart, drawing, line_chart, scatter_plots
from popengine.outputs.report.typesetting import png_of
from popengine.runs.provenance import byline, facts
from popengine.runs.run import Run

MAP_PX = 1300, 1000
"""The most that a map may be wide and high."""
PIXELS_PER_IN = 200
LEGEND_HEIGHT_IN = 2.9
TITLE_HEIGHT_IN = 0.6
CREDIT_LETTERS, CREDIT_LINE_IN = 85, 0.12
"""A line fits the page even when it is all Chinese."""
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


def svg_of(block: Picture) -> str:
    match block:
        case GridMap():
            return _grid_map(block.run)
        case AreaMap():
            shape, transform = _canvas(*block.shapes.total_bounds)
            labels = _labels(block.shapes, shape, transform)
            return _map(np.append(np.nan, block.values)[labels], labels, block.scale, transform.a)
        case Bars():
            return bar_chart(block)
        case Curves():
            return line_chart(block)
        case Plots():
            return scatter_plots(block)


def _grid_map(run: Run, **titles: str) -> str:
    with rasterio.open(run.grid) as grid:
        shape, transform = _canvas(*grid.bounds)
        resampling = Resampling.average if shape[1] < grid.width else Resampling.nearest
        people = grid.read(1, out_shape=shape, resampling=resampling)
        people[people == grid.nodata] = np.nan
    labels = _labels(run.shapes().geometry, shape, transform) * ~np.isnan(people)
    return _map(people * 1e4 / run.record.region.cell_size_m**2, labels, grid_scale(run.grid), transform.a, **titles)


def _canvas(west: float, south: float, east: float, north: float) -> tuple[tuple[int, int], Affine]:
    pixel_m = max((east - west) / MAP_PX[0], (north - south) / MAP_PX[1])
    shape = max(round((north - south) / pixel_m), 1), max(round((east - west) / pixel_m), 1)
    return shape, Affine(pixel_m, 0, west, 0, -pixel_m, north)


def _labels(shapes: gpd.GeoSeries, shape: tuple[int, int], transform: Affine) -> NDArray[np.int32]:
    """The shape at each pixel, numbered from 1."""
    simple = shapes.simplify(transform.a / 3, preserve_topology=False).reset_index(drop=True)
    simple = simple[~simple.is_empty]
    # Going through GeoJSON is several times faster than Shapely's own conversion to dictionaries.
    numbered = list(zip(map(json.loads, shapely.to_geojson(simple)), simple.index + 1, strict=True))
    return rasterize(numbered, shape, transform=transform, dtype="int32") if numbered else np.zeros(shape, np.int32)


def _map(
    values: NDArray[np.floating],
    labels: NDArray[np.int32],
    scale: Scale,
    pixel_m: float,
    title: str = "",
    subtitle: str = "",
    credits: str = "",
) -> str:
    pixels = scale.rgba(values)
    edged = np.pad(labels if labels.max() <= MOST_BORDERS else labels > 0, 1)
    border = (edged[1:-1, 1:-1] != edged[2:, 1:-1]) | (edged[1:-1, 1:-1] != edged[1:-1, 2:])
    pixels[border] = BORDER if labels.max() <= MOST_SOLID_BORDERS else (pixels[border] + BORDER) // 2
    body_in = max(len(pixels) / PIXELS_PER_IN, LEGEND_HEIGHT_IN) + 0.2
    credit_lines = textwrap.wrap(credits, CREDIT_LETTERS)
    foot_in = len(credit_lines) * CREDIT_LINE_IN
    height_in = foot_in + body_in + (TITLE_HEIGHT_IN if title else 0)
    with drawing(height_in) as figure:
        # The axes measure in the map's pixels, from the middle of the map's left edge.
        axes = figure.add_axes((0, foot_in / height_in, 1, body_in / height_in))
        middle, (half_height, half_width) = MAP_PX[0] / 2, np.divide(labels.shape, 2)
        extent = middle - half_width, middle + half_width, -half_height, half_height
        axes.imshow(pixels, extent=extent, interpolation="none", aspect="auto")
        axes.set(xlim=(-20, WIDTH_IN * PIXELS_PER_IN - 20), ylim=np.array([-0.5, 0.5]) * body_in * PIXELS_PER_IN)
        axes.set_axis_off()
        _legend(axes, scale, pixel_m, left=MAP_PX[0] + 40, top=LEGEND_HEIGHT_IN * PIXELS_PER_IN / 2)
        figure.text(0.015, 1 - 0.3 / height_in, title, size=15, weight="bold")
        figure.text(0.015, 1 - 0.52 / height_in, subtitle, color=GREY)
        figure.text(0.015, 0.05 / height_in, "\n".join(credit_lines), size=6.5, color=GREY)
        return as_svg(figure)


def _legend(axes: Axes, scale: Scale, pixel_m: float, left: float, top: float) -> None:
    """The classes from the highest down, and a scale bar below them."""
    axes.text(left, top - 25, scale.title, weight="bold")
    for row, (label, colour) in enumerate(zip(scale.labels[::-1], scale.colours[::-1], strict=True)):
        bottom = top - 80 - 38 * row
        axes.add_artist(Rectangle((left, bottom), 44, 30, facecolor=colour[:7], edgecolor="#b8c2ca", lw=0.4))
        axes.text(left + 60, bottom + 6, label)
    bar_m = _round_step(pixel_m * SCALE_BAR_PX)
    right = left + bar_m / pixel_m
    axes.plot([left, left, right, right], np.array([12, 0, 0, 12]) - top, color=INK, lw=1)
    axes.text((left + right) / 2, 16 - top, length(bar_m), ha="center")


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is no more than `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step == 1 or step * power <= most)
