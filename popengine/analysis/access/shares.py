"""The share of people served in each walking time, by district, zone or age group."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from popengine.analysis.access.homes import homes_in, points_in
from popengine.analysis.access.walking import Walk
from popengine.analysis.zonal.areas import projected_onto
from popengine.analysis.zonal.counts import sum_by_group
from popengine.analysis.zonal.overlay import grid_of, mapped_subunits, subunits
from popengine.analysis.zonal.residents import BUILDING_RADIUS_M
from popengine.messages import _
from popengine.runs.groups import group_counts, group_label

LEAST_PEOPLE = 0.5
"""A cell with fewer is not drawn as a home that is not served."""


def by_group(walk: Walk) -> pd.DataFrame:
    """For everyone and for each further count, as in `by_zone`."""
    sums = _sums_by_unit(walk, np.zeros(len(subunits(walk.run)), np.int64), 1)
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
    return _shares(_sums_by_unit(walk, district, len(names)), names, who)


def by_zone(walk: Walk, zones: gpd.GeoSeries, names: pd.Series, who: str | None = None) -> pd.DataFrame:
    """A row for each zone with people and each walk: `name`, `minutes`, `residents`, `served` and `served_pct`.

    `low_pct` and `high_pct` are the 80% interval of those served, in per cent of the estimated residents.
    """
    shapes, _areas_m2 = projected_onto(zones, grid_of(walk.run))

    def in_zones(homes: pd.DataFrame) -> pd.DataFrame:
        zone, home = points_in(shapes, homes["x"].to_numpy(), homes["y"].to_numpy())
        return homes.iloc[home].assign(group=zone)

    residents = homes_in(walk.run, shapely.buffer(shapely.envelope(shapely.get_parts(shapes)), BUILDING_RADIUS_M))
    sums = _sums(walk, in_zones(walk.homes), in_zones(residents), len(zones))
    return _shares(sums, names.reset_index(drop=True), who)


def minutes_by_cell(walk: Walk) -> np.ndarray:
    """Rows of x, y and the mean walk in minutes, for the inhabited cells in which somebody is served.

    Half of `LEAST_PEOPLE` is enough, since the grid that is drawn below has been raked, and may hold a few more.
    """
    grid, homes = grid_of(walk.run), walk.homes
    cell, keys = pd.factorize(homes["row"].to_numpy(np.int64) * grid.width + homes["col"].to_numpy())
    people, minutes = (np.bincount(cell, homes["people"] * factor) for factor in (1, homes["minutes"]))
    row, col = np.divmod(keys, grid.width)
    return np.column_stack([*(grid.transform @ (col + 0.5, row + 0.5)), minutes / people])[people >= LEAST_PEOPLE / 2]


def _sums_by_unit(walk: Walk, group: np.ndarray, groups: int) -> dict[float, pd.DataFrame]:
    """`_sums`, given each census unit's group."""
    residents = subunits(walk.run).rename_axis("subunit").reset_index().iloc[mapped_subunits(walk.run)]
    served, residents = (parts.assign(group=group[parts["unit"]]) for parts in (walk.homes, residents))
    return _sums(walk, served, residents, groups)


def _sums(walk: Walk, served: pd.DataFrame, residents: pd.DataFrame, groups: int) -> dict[float, pd.DataFrame]:
    """The counts of each `group` within each number of minutes, and of its residents under infinity."""
    columns = ["subunit", "group", "people"]
    within = {minutes: served.loc[served["minutes"] <= minutes, columns] for minutes in walk.minutes}
    return {
        minutes: sum_by_group(walk.run, parts, parts["group"].to_numpy(), groups)
        for minutes, parts in (within | {np.inf: residents}).items()
    }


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
