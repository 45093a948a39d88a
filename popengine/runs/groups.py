"""A run's further counts, such as people over 65, each taken in the place of everyone."""

import re
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import rasterio.shutil

from popengine.cache import cached_file, entry
from popengine.messages import _
from popengine.runs.run import Run

SCALED_COLUMNS = ("low", "high", "change")


def group_label(who: str) -> str:
    text = re.sub(r"(?<=\d)_(?=\d)", "–", who).replace("_", " ")
    return _(text[:1].upper() + text[1:])


def group_note(run: Run, who: str) -> str:
    """Where a group was counted, and what is assumed below that."""
    levels = run.record.region.census
    naming = [number for number, level in enumerate(levels) if who in (*level.counts, *level.groups)]
    level = max(naming or [number for number, level in enumerate(levels) if level.counts or level.groups] or [0])
    areas = run.sql(
        "SELECT count(*) FROM (SELECT level FROM units UNION ALL SELECT level FROM parents) WHERE level = ?", level
    )
    return _(
        "Counted in the {count:,} units of census level {level}. Within a unit, the group is the same share of the"
        " people everywhere.",
        count=areas.iat[0, 0],
        level=level + 1,
    )


def band_of(run: Run, who: str | None) -> int:
    """A group's band in the run's GeoTIFF, counted from 1."""
    return run.record.counts.index(who) + 2 if who else 1


def group_grid(run: Run, who: str | None) -> Path:
    """A raster whose first band is the group's people per cell, or everyone's."""
    if who is None:
        return run.grid
    band = band_of(run, who)
    folder = entry(run.grid, run.record.created, band, source=run.folder)
    return cached_file(folder / "group.vrt", partial(_write_band_view, run.grid, band))


def group_total(run: Run, who: str | None) -> float:
    """The group's people in the mapped area."""
    if who is None:
        return run.record.people
    units = run.sql("SELECT * EXCLUDE (boundary) FROM units")
    return float((units[who] * units["people"] / units["population"]).sum())


def group_counts(counts: pd.DataFrame, who: str | None) -> pd.DataFrame:
    """Counts of people with a group's in their place. The range and the change are scaled by the group's share."""
    if who is None:
        return counts
    group = counts[who]
    share = (group / counts["people"]).fillna(0)
    return counts.assign(people=group, **{name: counts[name] * share for name in SCALED_COLUMNS if name in counts})


def _write_band_view(source: Path, band: int, path: Path) -> None:
    """A VRT of one band, which copies no cells and shares the source's overviews."""
    rasterio.shutil.copy(source, path, driver="VRT")
    view = ElementTree.parse(path)
    for number, element in enumerate(view.findall("VRTRasterBand"), 1):
        element.set("band", "1")
        if number != band:
            view.getroot().remove(element)
    view.write(path, encoding="utf-8")
