"""The share of people served in each walking time, by district, zone or age group."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from popengine.analysis.access.walking import Walk
from popengine.analysis.zonal.areas import projected_onto
from popengine.analysis.zonal.counts import sum_by_group
from popengine.analysis.zonal.overlay import grid_of
from popengine.messages import _
from popengine.runs.groups import group_counts, group_label

LEAST_PEOPLE = 0.5
"""A cell with fewer is not drawn as a home."""


def by_group(walk: Walk) -> pd.DataFrame:
    """For everyone and for each further count, as in `by_zone`."""
    everyone = np.zeros(len(walk.homes), np.int64)
    sums = _sums(walk, walk.homes, everyone, 1)
    groups = [None, *walk.run.record.counts]
    return pd.concat(
        [_shares(sums, pd.Series([group_label(who) if who else _("Everyone")]), who) for who in groups],
        ignore_index=True,
    )


def by_district(walk: Walk, who: str | None = None) -> pd.DataFrame:
    """For the units just above the census units, or else for those, as in `by_zone`."""
    units = walk.run.sql(
        "SELECT coalesce(parent, -1 - unit) AS key, coalesce(parent_name, name) AS name FROM units ORDER BY unit"
    )
    _keys, first, district = np.unique(units["key"], return_index=True, return_inverse=True)
    names = units["name"].iloc[first].reset_index(drop=True)
    return _shares(_sums(walk, walk.homes, district[walk.homes["unit"]], len(names)), names, who)


def by_zone(walk: Walk, zones: gpd.GeoSeries, names: pd.Series, who: str | None = None) -> pd.DataFrame:
    """A row for each zone with people and each walk: `name`, `minutes`, `residents`, `served` and `served_pct`.

    `low_pct` and `high_pct` are the 80% interval of those served, in per cent of the estimated residents.
    """
    shapes, _areas_m2 = projected_onto(zones, grid_of(walk.run))
    zone, home = shapely.STRtree(shapely.points(walk.homes[["x", "y"]])).query(shapes, "intersects")
    return _shares(_sums(walk, walk.homes.iloc[home], zone, len(zones)), names.reset_index(drop=True), who)


def minutes_by_cell(walk: Walk) -> np.ndarray:
    """Rows of x, y and minutes for inhabited cells: the mean walk, or over the longest if most are not served."""
    grid, homes = grid_of(walk.run), walk.homes
    col, row = np.floor(~grid.transform @ (homes["x"].to_numpy(), homes["y"].to_numpy()))
    served = homes["people"].where(np.isfinite(homes["minutes"]), 0)
    parts = {
        "people": homes["people"],
        "served": served,
        "minutes": served * homes["minutes"].clip(upper=walk.minutes[-1]),
    }
    cells = pd.DataFrame(parts).groupby([col, row]).sum().query("people >= @LEAST_PEOPLE")
    minutes = (cells["minutes"] / cells["served"]).where(cells["served"] >= cells["people"] / 2, walk.minutes[-1] + 1)
    x, y = grid.transform @ tuple(cells.index.get_level_values(axis).to_numpy() + 0.5 for axis in (0, 1))
    return np.column_stack([x, y, minutes])


def _sums(walk: Walk, homes: pd.DataFrame, group: np.ndarray, groups: int) -> dict[float, pd.DataFrame]:
    """The counts of each group within each number of minutes, and within infinity."""
    with walk.run.kept_open():
        within = {minutes: (homes["minutes"] <= minutes).to_numpy() for minutes in (*walk.minutes, np.inf)}
        return {minutes: sum_by_group(walk.run, homes[some], group[some], groups) for minutes, some in within.items()}


def _shares(sums: dict[float, pd.DataFrame], names: pd.Series, who: str | None) -> pd.DataFrame:
    *walks, (_infinity, everyone) = ((minutes, group_counts(counts, who)) for minutes, counts in sums.items())
    residents, tables = everyone["people"], []
    for minutes, counts in walks:
        table = pd.DataFrame({"name": names, "minutes": minutes, "residents": residents, "served": counts["people"]})
        per_cent = (100 * counts[["people", "low", "high"]].div(residents, axis=0)).clip(upper=100)
        tables.append(
            table.join(per_cent.set_axis(["served_pct", "low_pct", "high_pct"], axis=1))[residents >= LEAST_PEOPLE]
        )
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
