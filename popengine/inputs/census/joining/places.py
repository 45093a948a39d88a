"""Boundary features as places: the parts of each unit merged into one shape."""

import geopandas as gpd
import numpy as np
import pandas as pd

from popengine.inputs.census.boundaries import containing, merged_shapes, unit_shapes
from popengine.inputs.census.joining.duplicates import first_of, identities, repeated_rows, settle_duplicates
from popengine.inputs.census.joining.matching import match
from popengine.inputs.census.keys import code_key, unique_keys
from popengine.inputs.census.reading.level_rows import LevelRows
from popengine.inputs.files.tables import folded
from popengine.messages import _
from popengine.region import CensusLevel

_NAMED_SHARE = 0.6


def shaped_features(read: LevelRows, above: gpd.GeoDataFrame | None, notes: list[str]) -> gpd.GeoDataFrame:
    """The features as valid polygons. Those that name no parent get the unit of `above` that they lie in."""
    shapes = unit_shapes(read.features.geometry, read.level, above, notes)
    features = gpd.GeoDataFrame(read.features.drop(columns="geometry"), geometry=shapes)
    if above is not None and read.level.table and not read.level.boundary_parent:
        by_code = read.rows["parent"].map(code_key).isin(above["id"].map(code_key)).any()
        parents = np.append(above["id" if by_code else "name"], "")
        features["parent"] = parents[containing(features.geometry, above.geometry)]
    return features


def parts_for_table(features: pd.DataFrame, rows: pd.DataFrame, level: CensusLevel) -> pd.Series:
    """For each feature, the first of its unit. Features share an id, or a name that only one row could be for."""
    row_names, names = rows["name"].map(folded), features["name"].map(folded)
    namesakes = [] if level.duplicates in ("add", "first") else row_names[row_names.duplicated()]
    is_doubtful = names.isin(namesakes) & (features["parent"] == "")
    by_name = features.assign(id="", name=features["name"].mask(is_doubtful, ""))
    is_first = ~identities(by_name).duplicated()
    if not is_first.all():
        # Beside boundaries of a wider area than the table's, a shared name is a namesake elsewhere, not a part.
        named = len(match(rows.assign(id="").drop_duplicates(["name", "parent"]), by_name[is_first]))
        is_coded = len(
            match(rows.assign(name="").drop_duplicates("id"), features.assign(name="").drop_duplicates("id"))
        )
        if named >= _NAMED_SHARE * (is_first & ~is_doubtful).sum() and not is_coded:
            return first_of(identities(by_name.assign(id=features["id"].where(by_name["name"] == "", ""))))
    return first_of(identities(features.assign(name=features["name"].where(features["id"] != "", ""))))


def parts_with_counts(rows: pd.DataFrame, numbers: list[str], level: CensusLevel) -> pd.Series:
    """For each feature of a file that holds its own counts, the first of its unit. Fills in the rows' `status`.

    Features are one unit by their id, or by the planner's word. Equal counts never make them one.
    """
    groups = repeated_rows(rows[rows["status"] == "unplaced"])
    repeats = groups.astype("str") + "/" + rows.loc[groups.index, "population"].astype("str")
    if level.id and level.duplicates in (None, "first") and groups.nunique() == repeats.nunique():
        rows.loc[groups.index[groups.duplicated()], "status"] = "part"  # each part repeats the count of the whole
    else:
        if not level.id and level.duplicates != "add":  # namesakes with different counts are different places
            is_repeated = repeats.duplicated(keep=False) & (rows.loc[groups.index, "population"] > 0)
            groups = first_of(repeats[is_repeated])
        settle_duplicates(rows, groups, numbers, level)
    own = rows.index.to_series()
    return own if level.duplicates == "separate" else groups.combine_first(own).astype(int)


def merged_places(features: gpd.GeoDataFrame, first_parts: pd.Series, notes: list[str]) -> gpd.GeoDataFrame:
    """A place for each unit, indexed like its first feature and with a `key`."""
    shapes = merged_shapes(features.geometry, first_parts)
    if several := first_parts[first_parts.duplicated()].nunique():
        notes.append(_("Units drawn as several features were each merged into one: {count}.", count=several))
        features = features.assign(id=features["id"].groupby(first_parts).transform("min"))
    places = features.loc[shapes.index].set_geometry(shapes)[~shapes.is_empty]
    return places.assign(key=unique_keys(places))
