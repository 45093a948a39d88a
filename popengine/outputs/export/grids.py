"""A run's grid as a GeoTIFF: whole or clipped, in any CRS, in fractions or whole people, always with its total kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element, ElementTree, SubElement

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from pyproj import CRS

from popengine.analysis.zonal.areas import projected_onto
from popengine.analysis.zonal.cell_shares import cell_parts
from popengine.analysis.zonal.counts import further_counts_per_person
from popengine.analysis.zonal.overlay import cut, grid_of, subgrid_around
from popengine.errors import PopEngineError
from popengine.grid.geotiff import writing_cog
from popengine.grid.regridding import summed_onto
from popengine.grid.tiles import tiles, window_of
from popengine.inputs.files.crs import parse_crs
from popengine.inputs.files.transformers import bounds_in
from popengine.messages import _
from popengine.outputs.export.notes import metadata
from popengine.outputs.maps.map_tiles import grid_scale
from popengine.parallel import Workers
from popengine.runs.run import Run

TileBands = tuple[GeoBox, NDArray[np.floating]]
"""A tile with its bands, in which cells outside the census are NaN."""

MAX_GROWTH = 20
"""Of the number of cells, in another CRS. More means that the CRS tears or stretches the region."""


@dataclass(frozen=True)
class GridOptions:
    crs: str | None = None
    clip: gpd.GeoSeries | None = None
    whole_numbers: bool = False
    clip_name: str = ""
    """What to call the clip in a file's name."""


def write_grid(run: Run, path: Path, options: GridOptions) -> None:
    if options.crs is None:
        _write(run, path, *_own_cells(run, options))
        return
    if options.whole_numbers:
        raise PopEngineError(_("Whole numbers need the grid's own coordinate system, since other cells split them."))
    crs = parse_crs(options.crs)
    with TemporaryDirectory() as folder:
        source, grid = run.grid, grid_of(run)
        if options.clip is not None:
            source, (grid, by_tile) = Path(folder, "clip.tif"), _own_cells(run, options)
            _write(run, source, grid, by_tile)
        parts = tiles(target := grid_in(grid, crs))
        _write(run, path, target, zip(parts, Workers().map(partial(summed_onto, source), parts), strict=True))


def write_change(run: Run, path: Path) -> None:
    """An adjusted run's grid minus its parent's."""
    assert run.parent is not None
    grid = grid_of(run)
    pairs = zip(_copied(run.grid, grid), _copied(run.parent.grid, grid), strict=True)
    _write(run, path, grid, ((tile, after - before) for (tile, after), (_tile, before) in pairs))


def check_options(run: Run, options: GridOptions) -> None:
    """Refuse options that cannot be met, without writing anything."""
    if options.crs is not None:
        grid_in(grid_of(run), parse_crs(options.crs))
    if options.clip is not None:
        clipped_pieces(run, options.clip)


def grid_in(grid: GeoBox, crs: CRS) -> GeoBox:
    """The grid in another CRS that covers this one with about as many cells. Longitudes may run past 180."""
    west, south, east, north = bounds = bounds_in(grid.boundingbox.bbox, str(grid.crs), crs)
    if west < east and np.isfinite(bounds).all():
        if crs.is_geographic and max(-west, east) > 180:
            return GeoBox.from_bbox(
                bounds, crs, resolution=((east - west) / grid.width + (north - south) / grid.height) / 2
            )
        target = grid.to_crs(crs, resolution="fit")
        if target.width * target.height < MAX_GROWTH * (grid.width + 2) * (grid.height + 2):
            return target
    raise PopEngineError(_("{crs} does not suit this region. Choose another coordinate system.", crs=crs.name))


def clipped_pieces(run: Run, clip: gpd.GeoSeries | None) -> pd.DataFrame:
    """The pieces of units within some shapes, which may overlap, or else all units."""
    grid = grid_of(run)
    pieces = cut(
        run, np.array([grid.extent.geom if clip is None else shapely.union_all(projected_onto(clip, grid)[0])])
    )
    if pieces.empty:
        raise PopEngineError(_("There is no polygon to clip to within the mapped area."))
    return pieces


def every_unit(run: Run) -> gpd.GeoDataFrame:
    """The census units of all levels, coarsest first."""
    return pd.concat([run.shapes("parents"), run.shapes()], ignore_index=True)


def unit_shapes(run: Run, wanted: list[str]) -> gpd.GeoSeries:
    """The boundaries of the units of any level that have these codes or names."""
    units, rows = every_unit(run), []
    for text in wanted:
        matches = units.index[units["id" if (units["id"] == text).any() else "name"] == text]
        if len(matches) != 1:
            message = _("{count} census units are called {name}. Give one unit's code.", count=len(matches), name=text)
            raise PopEngineError(message)
        rows.extend(matches)
    return units.geometry[rows]


def write_style(run: Run, path: Path) -> None:
    """A QGIS style in the dashboard's colours. QGIS applies it to the GeoTIFF of the same name beside it."""
    scale, cell_ha = grid_scale(run.grid), run.record.region.cell_size_m**2 / 1e4
    style = Element("qgis", version="3.22", styleCategories="Symbology")
    limits = {"classificationMin": "0", "classificationMax": f"{scale.breaks[-1] * cell_ha:g}"}
    renderer = SubElement(SubElement(style, "pipe"), "rasterrenderer", limits, type="singlebandpseudocolor", band="1")
    ramp = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="DISCRETE")
    for top, colour, label in zip([*scale.breaks, np.inf], scale.colours, scale.labels, strict=True):
        paint = {"color": colour[:7], "alpha": str(int(colour[7:] or "ff", 16))}
        SubElement(ramp, "item", paint, value=f"{top * cell_ha:g}", label=_("{range} per hectare", range=label))
    ElementTree(style).write(path, encoding="utf-8", xml_declaration=True)


def _write(run: Run, path: Path, grid: GeoBox, by_tile: Iterator[TileBands]) -> None:
    with writing_cog(
        path, grid, ["people", *run.record.counts], {"UNITS": _("People per cell"), **metadata(run)}
    ) as paint:
        for tile, bands in by_tile:
            paint(tile, np.arange(bands[0].size, dtype=np.int32), bands.reshape(len(bands), -1))


def _own_cells(run: Run, options: GridOptions) -> tuple[GeoBox, Iterator[TileBands]]:
    grid = grid_of(run)
    if options.clip is None and not options.whole_numbers:
        return grid, _copied(run.grid, grid)
    pieces = clipped_pieces(run, options.clip)
    part = grid if options.clip is None else subgrid_around(pieces["shape"].to_numpy(), grid)
    return part, _from_units(run, pieces, options.whole_numbers)


def _copied(source: Path, grid: GeoBox) -> Iterator[TileBands]:
    with rasterio.open(source) as raster:
        for tile in tiles(grid):
            yield tile, raster.read(window=window_of(tile, grid), masked=True).filled(np.nan)


def _from_units(run: Run, pieces: pd.DataFrame, whole_numbers: bool) -> Iterator[TileBands]:
    """From each unit's exact share of each cell, so that the total is that of a count of the same area."""
    rates = np.insert(further_counts_per_person(run), 0, 1, axis=1)
    so_far = np.zeros(len(rates))
    for tile, batches in cell_parts(run, pieces):
        parts = pd.concat(batches).groupby(["cell", "unit"], as_index=False)["people"].sum()
        cell, unit, people = (parts[name].to_numpy() for name in ("cell", "unit", "people"))
        if whole_numbers:
            # Rounding each unit's running total keeps its sum, and leaves every part within one of its true value.
            after = so_far[unit] + parts.groupby("unit")["people"].cumsum().to_numpy()
            before = pd.Series(after).groupby(unit).shift().fillna(pd.Series(so_far[unit])).to_numpy()
            np.maximum.at(so_far, unit, after)
            amounts = np.round(after * rates[unit].T) - np.round(before * rates[unit].T)
        else:
            amounts = people * rates[unit].T
        bands = np.array([np.bincount(cell, band, tile.width * tile.height) for band in amounts], float)
        bands[:, np.bincount(cell, minlength=bands.shape[1]) == 0] = np.nan
        yield tile, bands.reshape(-1, *tile.shape)
