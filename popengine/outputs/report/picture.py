"""Maps and plots as SVG. They are drawn without a plotting library, whose import alone would slow every run."""

import base64
import io
import json
import math
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine
from numpy.typing import NDArray
from PIL import Image
from rasterio.enums import Resampling
from rasterio.features import rasterize

from popengine.messages import _
from popengine.outputs.maps.colours import Scale, density_scale
from popengine.outputs.report.blocks import AreaMap, GridMap, Plots
from popengine.outputs.report.typesetting import png_of, render
from popengine.runs.provenance import byline
from popengine.runs.run import Run

MAP_PX = 1300, 1000
"""The most that a map may be wide and high. It is shown at half that."""
PLOT_PX = 160
MOST_BORDERS = 2000
BORDER = np.array([70, 84, 98, 255])


def write_map(run: Run, path: Path) -> None:
    """Save a run's map as a PNG, with its title, legend and scale bar."""
    path.write_bytes(png_of(_grid_map(run, title=run.record.region.name, subtitle=byline(run))))


def svg_of(block: GridMap | AreaMap | Plots) -> str:
    match block:
        case GridMap():
            return _grid_map(block.run)
        case AreaMap():
            shape, transform = _canvas(*block.shapes.total_bounds)
            labels = _labels(block.shapes, shape, transform)
            return _map(np.append(np.nan, block.values)[labels], labels, block.scale, transform.a)
        case Plots():
            return _plots(block)


def _grid_map(run: Run, **titles: str) -> str:
    with rasterio.open(run.grid) as grid:
        shape, transform = _canvas(*grid.bounds)
        resampling = Resampling.average if shape[1] < grid.width else Resampling.nearest
        people = grid.read(1, out_shape=shape, resampling=resampling)
        people[people == grid.nodata] = np.nan
    labels = _labels(run.shapes().geometry, shape, transform) * ~np.isnan(people)
    return _map(people * 1e4 / run.record.region.cell_size_m**2, labels, density_scale(), transform.a, **titles)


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


def _map(values: NDArray[Any], labels: NDArray[np.int32], scale: Scale, pixel_m: float, **titles: str) -> str:
    pixels, palette = scale.classes(values), scale.palette
    edged = np.pad(labels if labels.max() <= MOST_BORDERS else labels > 0, 1)
    border = (edged[1:-1, 1:-1] != edged[2:, 1:-1]) | (edged[1:-1, 1:-1] != edged[1:-1, 2:])
    pixels[border] += len(palette)
    image, picture = Image.fromarray(pixels), io.BytesIO()
    image.putpalette(np.vstack([palette, (palette + BORDER) // 2]).astype(np.uint8).tobytes(), "RGBA")
    image.save(picture, "PNG", compress_level=3)
    bar_m = _round_step(pixel_m * 260)
    return render(
        "map.svg",
        picture=base64.b64encode(picture.getvalue()).decode(),
        width=pixels.shape[1] / 2,
        height=pixels.shape[0] / 2,
        scale=scale,
        bar=bar_m / pixel_m / 2,
        bar_label=f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m",
        **titles,
    )


def _plots(block: Plots) -> str:
    px = PLOT_PX / block.limit
    panels = [
        {
            "plot": plot,
            # Dots that would hide one another are drawn once, so the file's size does not follow the number of areas.
            "dots": np.unique((np.column_stack([block.counted, plot.estimated]) * px).round(), axis=0).tolist(),
            "line": [plot.intercept * px, plot.intercept * px + plot.slope * PLOT_PX]
            if np.isfinite(plot.slope)
            else None,
        }
        for plot in block.plots
    ]
    ticks = {f"{tick:,.10g}": tick * px for tick in np.arange(0, block.limit, _round_step(block.limit / 2.1))}
    return render("plots.svg", panels=panels, ticks=ticks, size=PLOT_PX, across=_("Counted"), up=_("Estimated"))


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is no more than `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step == 1 or step * power <= most)
