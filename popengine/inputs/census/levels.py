"""Nesting the levels of a census, so that each place is counted once, at the finest level that has it."""

import geopandas as gpd
import numpy as np
import pandas as pd

from popengine.inputs.census.boundaries import containing, merged_shapes
from popengine.inputs.census.join import Join
from popengine.inputs.census.keys import code_key, code_stem, name_stem
from popengine.inputs.census.total_checks import gap_note
from popengine.inputs.files.polygons import polygons_only
from popengine.messages import _

COUNT = "count:"
"""Marks the columns of further counts, which may have any name."""

# Two files never draw an edge alike. Less uncovered land than this is such slivers, and can hold no one.
_UNCOVERED_SHARE = 0.02


def nested(every: gpd.GeoDataFrame | None, join: Join, number: int, notes: list[str]) -> gpd.GeoDataFrame:
    """The units of the coarser levels, `every`, with one more level below them. `parent` is a row of the result."""
    units = join.units.join(join.counts.add_prefix(COUNT)).assign(level=number, parent=-1)
    if not join.level.population:
        units["population"] = np.nan
    if every is None:
        return units
    leaves = finest(every)
    units["parent"] = np.append(leaves.index, -1)[_parents(join.units, leaves)]
    spare = leaves.index[[at for at in containing(join.places_without_row.geometry, leaves.geometry) if at >= 0]]
    rests = []
    for index, children in units[units["parent"] >= 0].groupby("parent"):
        parent, summed = every.loc[index], children["population"].sum()
        if np.isnan(parent["population"]) or not join.level.population:
            continue
        rest = _rest(parent, children, index in spare) if parent["population"] - summed >= 0.5 else None
        if rest is not None:
            rests.append(rest | {"level": number, "parent": index})
            people = f"{rest['population']:,.0f}"
            notes.append(
                _(
                    "{people} people of {name} are in none of its units, and go on the rest of its land.",
                    people=people,
                    name=parent["name"],
                )
            )
            continue
        notes += gap_note(parent["name"], parent["population"], summed, join.level.scale_to_totals)
        if join.level.scale_to_totals and summed:
            units.loc[children.index, ["population", *_counts(units)]] *= parent["population"] / summed
    extra = [gpd.GeoDataFrame(rests, crs=every.crs)] if rests else []
    every = pd.concat([every, units, *extra], ignore_index=True)
    every.geometry = polygons_only(every.geometry) if rests else every.geometry
    return _with_inherited_counts(every)


def with_named_parents(every: gpd.GeoDataFrame, names: pd.Series) -> gpd.GeoDataFrame:
    """A census of one level under the parents that its rows name, which get their children's land and no count yet."""
    names = names[names != ""]
    if not 1 < names.nunique() <= len(names) / 2:
        return every
    shapes = merged_shapes(every.geometry[names.index], names).sort_index()
    parents = gpd.GeoDataFrame(
        {"level": 0, "id": shapes.index, "name": shapes.index, "parent": -1}, geometry=shapes.values
    )
    parent = shapes.index.get_indexer(names.reindex(every.index))
    return pd.concat([parents, every.assign(level=1, parent=parent)], ignore_index=True)


def finest(every: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The units that have no children."""
    return every[~every.index.isin(every["parent"])]


def _parents(units: gpd.GeoDataFrame, above: gpd.GeoDataFrame) -> np.ndarray:
    """The position in `above` of each unit's parent: the one it names, the one its code starts with, or its place."""

    def positions(keys: pd.Series) -> dict[str, int]:
        return {key: at for at, key in keys.reset_index(drop=True).drop_duplicates(keep=False).items() if key}

    by_code, by_name = positions(above["id"].map(code_key)), positions(above["name"].map(name_stem))
    by_stem = positions(above["id"].map(code_stem))
    named = [by_code.get(code_key(parent), by_name.get(name_stem(parent), -1)) for parent in units["parent"]]
    coded = np.array(
        [
            next((by_stem[code[:end]] for end in range(len(code), 1, -1) if code[:end] in by_stem), -1)
            for code in units["id"]
        ]
    )
    placed = containing(units.geometry, above.geometry)
    codes_nest = len(units) and (coded == placed).mean() > 0.8
    found = np.where(np.array(named) >= 0, named, coded if codes_nest else -1)
    return np.where(found >= 0, found, placed).astype(int)


def _rest(parent: pd.Series, children: gpd.GeoDataFrame, has_spare_boundary: bool) -> dict[str, object] | None:
    """A unit for the people and land of a parent that its children leave over, if they leave real land."""
    land = parent.geometry.difference(children.union_all())
    if land.area <= (0 if has_spare_boundary else _UNCOVERED_SHARE * parent.geometry.area):
        return None
    numbers = ["population", *_counts(children)]
    left = (parent.reindex(numbers).astype(float) - children[numbers].sum()).clip(lower=0)
    return {"id": f"{parent['id']}-rest", "name": _("Rest of {name}", name=parent["name"]), "geometry": land, **left}


def _with_inherited_counts(every: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A unit that lacks a further count takes its parent's share of it."""
    shares = every[_counts(every)].div(every["population"], axis=0).reindex(every["parent"]).set_axis(every.index)
    return every.fillna(shares.mul(every["population"], axis=0)) if len(shares.columns) else every


def _counts(units: pd.DataFrame) -> list[str]:
    return [label for label in units if label.startswith(COUNT)]
