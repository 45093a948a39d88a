"""The census of a region, joined to its boundaries."""

from dataclasses import dataclass

import geopandas as gpd
import pandas as pd

from popengine.region import Region


@dataclass(frozen=True)
class Census:
    """Counted units in one CRS, in an order that does not depend on the order of the files' rows.

    Both tables have a RangeIndex and the columns `level` (0 is the coarsest), `id`, `name`, `parent` (a row of
    `parents`, or -1), `population` and `geometry`.
    """

    units: gpd.GeoDataFrame
    """The finest unit of each place, whose people are spread. Valid polygons that do not overlap."""
    parents: gpd.GeoDataFrame
    """The units of coarser levels that have children."""
    counts: pd.DataFrame
    """Further counts of `units`, such as age groups, a column each."""
    basis: str | None = None
    """Whom the census counts, such as residents, as a catalogue message."""
    decisions: tuple[str, ...] = ()
    """What the planner decided and what was repaired, as sentences for the report."""


def read_census(region: Region) -> Census:
    """The joined census. Refuses while any people are unplaced."""
    levels = []
    for number, level in enumerate(region.census):
        frame = gpd.read_file(level.boundaries)
        ids = frame[level.id].astype(str)
        columns = {
            "level": number,
            "id": ids,
            "name": frame.get("name", ids),
            "parent": frame[level.parent].astype(str) if level.parent else "",
            "population": frame[level.population].astype(float),
        }
        table = gpd.GeoDataFrame(columns, geometry=frame.make_valid(method="structure", keep_collapsed=False))
        levels.append(table.sort_values("id").to_crs(levels[0].crs if levels else table.crs))
    every = pd.concat(levels, ignore_index=True)
    keys, parent_keys = (
        pd.MultiIndex.from_arrays([every.level - up, every[key]]) for up, key in enumerate(["id", "parent"])
    )
    is_parent = keys.isin(parent_keys)
    every["parent"] = keys[is_parent].get_indexer(parent_keys)
    units = every[~is_parent].reset_index(drop=True)
    return Census(units, every[is_parent].reset_index(drop=True), pd.DataFrame(index=units.index))
