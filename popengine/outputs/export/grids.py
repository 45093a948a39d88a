"""A run's grid as a GeoTIFF: whole or clipped, on other cells, or fit to publish, always with its total kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element, ElementTree, SubElement

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from odc.geo.geobox import GeoBox
from pyproj import CRS

from popengine.analysis.zonal.areas import projected_onto
from popengine.analysis.zonal.cell_shares import cell_parts
from popengine.analysis.zonal.counts import further_counts_per_person, people_in, sum_by_group
from popengine.analysis.zonal.overlay import cut, grid_of, mapped_tiles, subgrid_around
from popengine.errors import PopEngineError
from popengine.grid.geotiff import writing_cog
from popengine.grid.projection import snapped_grid
from popengine.grid.regridding import summed_onto
from popengine.grid.tiles import TILE_CELLS, window_of
from popengine.inputs.files.crs import parse_crs
from popengine.inputs.files.rasters import pixel_coordinates
from popengine.inputs.files.transformers import bounds_in
from popengine.inputs.questions import some_of
from popengine.messages import N_, _
from popengine.outputs.export.minimum_count import TileBands, with_minimum
from popengine.outputs.export.notes import metadata
from popengine.outputs.maps.colours import Scale
from popengine.outputs.maps.map_tiles import grid_scale
from popengine.parallel import Workers
from popengine.progress import report_progress, tracked
from popengine.runs.groups import band_of, group_grid, group_total
from popengine.runs.run import Run

MAX_CELL_SIZE_M = 100_000
MAX_POOLED_CELLS = 20_000_000
"""A minimum count holds all the cells in memory."""
WRITING = N_("Writing the grid")
MAX_GROWTH = 20
"""Of the number of cells, in another CRS. More means that the CRS tears or stretches the region."""


@dataclass(frozen=True)
class GridOptions:
    crs: str | None = None
    clip: gpd.GeoSeries | None = None
    whole_numbers: bool = False
    clip_name: str = ""
    """What to call the clip in a file's name."""
    who: str | None = None
    """One of the run's further counts, in place of all the bands."""
    cell_size_m: int | None = None
    min_people: int | None = None
    """No cell has a count between 0 and this."""

    @property
    def changes_cells(self) -> bool:
        return bool(self.crs or self.clip is not None or self.whole_numbers or self.cell_size_m or self.min_people)

    @property
    def notes(self) -> list[str]:
        """What a reader must know of a grid of one group, or of one with a minimum count."""
        notes = [_("This group is in the same proportion throughout each census unit.")] if self.who else []
        if self.min_people:
            notes.append(
                _("Counts under {least:,} were moved to cells nearby. The total is kept.", least=self.min_people)
            )
        return notes


def write_grid(run: Run, path: Path, options: GridOptions) -> None:
    _check_settings(run, options)
    names = ["people", *run.record.counts]
    with TemporaryDirectory() as folder:
        grid, by_tile = _cells(run, options, Path(folder, "own cells.tif"))
        if options.who:
            band = band_of(run, options.who) - 1
            names, by_tile = [options.who], ((tile, bands[[band]]) for tile, bands in by_tile)
        if options.min_people:
            by_tile = with_minimum(grid, by_tile, options.min_people, names)
        _write(run, path, grid, by_tile, options)


def write_change(run: Run, path: Path) -> None:
    """An adjusted run's grid minus its parent's."""
    assert run.parent is not None
    grid = grid_of(run)
    parts = mapped_tiles(run)
    pairs = zip(_copied(run.grid, grid, parts), _copied(run.parent.grid, grid, parts), strict=True)
    _write(run, path, grid, ((tile, after - before) for (tile, after), (_tile, before) in pairs), GridOptions())


def check_options(run: Run, options: GridOptions) -> None:
    """Refuse options that cannot be met, without writing anything."""
    _check_settings(run, options)
    _target(run, grid_of(run), options)
    if options.clip is not None:
        clipped_pieces(run, options.clip)


def cell_size_m(run: Run, options: GridOptions) -> int:
    return options.cell_size_m or run.record.region.cell_size_m


def scale_of(run: Run, who: str | None) -> Scale:
    """The legend of everyone, or of one group."""
    _check_settings(run, GridOptions(who=who))
    return grid_scale(group_grid(run, who))


def exported_people(run: Run, options: GridOptions) -> float:
    if options.clip is None:
        return group_total(run, options.who)
    pieces = clipped_pieces(run, options.clip)
    counts = sum_by_group(run, pieces.assign(people=people_in(run, pieces)), np.zeros(len(pieces), np.int64), 1)
    return float(counts[options.who or "people"].iloc[0])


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
    area = grid.extent.geom if clip is None else shapely.union_all(projected_onto(clip, grid)[0])
    pieces = cut(run, np.array([area]))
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


def write_style(run: Run, path: Path, options: GridOptions) -> None:
    """A QGIS style in the dashboard's colours. QGIS applies it to the GeoTIFF of the same name beside it."""
    scale, cell_ha = scale_of(run, options.who), cell_size_m(run, options) ** 2 / 1e4
    style = Element("qgis", version="3.22", styleCategories="Symbology")
    limits = {"classificationMin": "0", "classificationMax": f"{scale.breaks[-1] * cell_ha:g}"}
    renderer = SubElement(SubElement(style, "pipe"), "rasterrenderer", limits, type="singlebandpseudocolor", band="1")
    ramp = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="DISCRETE")
    for top, colour, label in zip([*scale.breaks, np.inf], scale.colours, scale.labels, strict=True):
        paint = {"color": colour[:7], "alpha": str(int(colour[7:] or "ff", 16))}
        SubElement(ramp, "item", paint, value=f"{top * cell_ha:g}", label=_("{range} per hectare", range=label))
    ElementTree(style).write(path, encoding="utf-8", xml_declaration=True)


def _check_settings(run: Run, options: GridOptions) -> None:
    own_m, size_m = run.record.region.cell_size_m, options.cell_size_m
    if options.who is not None and options.who not in run.record.counts:
        groups = some_of(run.record.counts, 20) or _("None")
        raise PopEngineError(_("This run has no group called {name}. Its groups: {all}.", name=options.who, all=groups))
    if size_m is not None and not own_m <= size_m <= MAX_CELL_SIZE_M:
        raise PopEngineError(_("Give a cell size from {least:,} to {most:,} m.", least=own_m, most=MAX_CELL_SIZE_M))
    if options.min_people is not None and options.min_people < 1:
        raise PopEngineError(_("The minimum count must be 1 or more."))
    if options.min_people and _cell_count(run, options) > MAX_POOLED_CELLS:
        message = N_("A minimum count takes at most {most:,} cells. Choose larger cells or a smaller area.")
        raise PopEngineError(_(message, most=MAX_POOLED_CELLS))
    if options.whole_numbers and options.crs is not None:
        raise PopEngineError(_("Whole numbers need the grid's own coordinate system, since other cells split them."))
    if options.whole_numbers and size_m and size_m % own_m:
        raise PopEngineError(_("Whole numbers need a cell size that is a multiple of {size:,} m.", size=own_m))


def _cell_count(run: Run, options: GridOptions) -> float:
    """Roughly, in the export."""
    if options.clip is None:
        return run.record.cells * (run.record.region.cell_size_m / cell_size_m(run, options)) ** 2
    return shapely.area(clipped_pieces(run, options.clip)["shape"]).sum() / cell_size_m(run, options) ** 2


def _target(run: Run, grid: GeoBox, options: GridOptions) -> GeoBox:
    """The cells to export in place of `grid`. A given size has its lines on multiples of itself, if in metres."""
    coarse = snapped_grid(grid.boundingbox.bbox, CRS(run.record.crs), cell_size_m(run, options))
    if options.crs is None:
        return coarse
    crs = parse_crs(options.crs)
    target = grid_in(grid, crs)
    if not options.cell_size_m:
        return target
    if crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1:
        return snapped_grid(target.boundingbox.bbox, crs, options.cell_size_m)
    return grid_in(coarse, crs)


def _cells(run: Run, options: GridOptions, scratch: Path) -> tuple[GeoBox, Iterator[TileBands]]:
    grid, by_tile = _own_cells(run, options)
    if options.crs is None and options.cell_size_m in (None, run.record.region.cell_size_m):
        return grid, by_tile
    source = run.grid
    if options.clip is not None or options.whole_numbers:
        _write(run, source := scratch, grid, by_tile, GridOptions())
    target = _target(run, grid, options)
    # Each tile reads about as many of the run's own cells, whatever the size of its own.
    side = max(TILE_CELLS * run.record.region.cell_size_m // cell_size_m(run, options), 1)
    parts = _tiles_over(target, side, mapped_tiles(run))
    sums = Workers().map(partial(summed_onto, source), tracked(WRITING, parts))
    return target, zip(parts, map(np.round, sums) if options.whole_numbers else sums, strict=True)


def _tiles_over(target: GeoBox, side: int, own_tiles: list[GeoBox]) -> list[GeoBox]:
    """The squares of `side` cells of a grid in any CRS that may meet some tiles of another."""
    starts: set[tuple[int, ...]] = set()
    for tile in own_tiles:
        rim = np.column_stack(tile.transform @ tuple(tile.pad(1).boundary().T.astype(float) - 1))
        cols, rows = pixel_coordinates(target, rim, str(tile.crs))
        spans = (
            np.clip([axis.min(), axis.max()], 0, size).astype(int)
            for axis, size in zip((rows, cols), target.shape, strict=True)
        )
        starts.update(product(*(range(low - low % side, high + 1, side) for low, high in spans)))
    parts = (
        target[row : min(row + side, target.height), col : min(col + side, target.width)] for row, col in sorted(starts)
    )
    return [part for part in parts if part.width and part.height]


def _write(run: Run, path: Path, grid: GeoBox, by_tile: Iterator[TileBands], options: GridOptions) -> None:
    tags = {"UNITS": _("People per cell"), **metadata(run)}
    if options.notes:
        tags["NOTES"] = " ".join(options.notes)
    with writing_cog(path, grid, [options.who] if options.who else ["people", *run.record.counts], tags) as paint:
        for tile, bands in by_tile:
            paint(tile, np.arange(bands[0].size, dtype=np.int32), bands.reshape(len(bands), -1))
        report_progress(N_("Compressing the file"), 0, 1)


def _own_cells(run: Run, options: GridOptions) -> tuple[GeoBox, Iterator[TileBands]]:
    grid = grid_of(run)
    if options.clip is None and not options.whole_numbers:
        return grid, _copied(run.grid, grid, mapped_tiles(run))
    pieces = clipped_pieces(run, options.clip)
    part = grid if options.clip is None else subgrid_around(pieces["shape"].to_numpy(), grid)
    return part, _from_units(run, pieces, options.whole_numbers)


def _copied(source: Path, grid: GeoBox, parts: list[GeoBox]) -> Iterator[TileBands]:
    with rasterio.open(source) as raster:
        for tile in tracked(WRITING, parts):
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
