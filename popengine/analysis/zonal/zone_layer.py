"""A count as a layer of the planner's own zones."""

import geopandas as gpd
import pandas as pd

from popengine.analysis.zonal.exposure import Exposure
from popengine.runs.groups import group_counts, group_total

HECTARE_M2 = 10_000


def counted_zones(exposure: Exposure, who: str | None = None) -> gpd.GeoDataFrame | None:
    """Each class, or else each row of the file, with its count, `people_per_ha` and `region_pct`. A raster has none."""
    if exposure.zones is None or exposure.zones.empty:
        return None
    by_row = exposure.rows is not None
    table = group_counts(exposure.tables["area" if by_row else "class"], who)
    shapes = exposure.rows if exposure.rows is not None else exposure.zones.reset_index(drop=True)
    total = group_total(exposure.run, who)
    density, share = table["people"] / (shapes.area / HECTARE_M2), 100 * table["people"] / total
    return gpd.GeoDataFrame(table.assign(people_per_ha=density, region_pct=share), geometry=shapes)[~shapes.is_empty]


def name_column(table: pd.DataFrame) -> str | None:
    """The column of text that best tells rows apart, to label them with unless the planner chooses another."""
    texts = [name for name in table if pd.api.types.is_string_dtype(table[name])]
    worded = [name for name in texts if table[name].str.contains(r"[^\d\s.,-]").any()]
    return max(worded or texts, key=lambda name: table[name].nunique(), default=None)
