"""Nesting the levels of a census, so that each place is counted once, at the finest level that has it."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from popengine.errors import PopEngineError
from popengine.inputs.census.boundaries import containing, merged_shapes
from popengine.inputs.census.join import Join
from popengine.inputs.census.keys import code_key, code_stem, name_stem
from popengine.inputs.census.ledger import Gap, gap_notes
from popengine.inputs.files.polygons import polygons_only
from popengine.inputs.questions import Preview, Question, some_of
from popengine.messages import _
from popengine.region import CensusLevel

COUNT = "count:"
"""Marks the columns of further counts, which may have any name."""

# Two files never draw an edge alike. Less uncovered land than this is such slivers, and can hold no one.
_UNCOVERED_SHARE = 0.02
# More than this is no difference in how two files draw a coast, and must have people.
_INHABITED_SHARE = 0.1
# Two sources or years may differ by this much. More is another column, another unit or a fault.
_LIKELY_RATIOS = (2 / 3, 1.1)


def nested(every: gpd.GeoDataFrame | None, join: Join, number: int, notes: list[str]) -> gpd.GeoDataFrame:
    """The units of the coarser levels, `every`, with one more level below them. `parent` is a row of the result."""
    units = join.units.join(join.counts.add_prefix(COUNT)).assign(level=number, parent=-1)
    if not join.level.population:
        units["population"] = np.nan
    if every is None:
        return units
    leaves = finest(every)
    units["parent"] = np.append(leaves.index, -1)[_parents(join.units, leaves)]
    _refuse_wrong_order(units, every, join.level)
    spare = leaves.index[[at for at in containing(join.places_without_row.geometry, leaves.geometry) if at >= 0]]
    if join.level.population:
        units = _reconciled(every, units, spare, join.level, notes)
    return _with_inherited_counts(pd.concat([every, units], ignore_index=True))


def _refuse_wrong_order(units: gpd.GeoDataFrame, every: gpd.GeoDataFrame, level: CensusLevel) -> None:
    children = units[units["parent"] >= 0]
    parent_areas = shapely.area(every.geometry[children["parent"]].to_numpy())
    if (shapely.area(children.geometry.to_numpy()) > 1.5 * parent_areas).sum() * 2 > len(children):
        problem = _(
            "The units of {file} are larger than those of the level above it. Give the coarser level first.",
            file=level.boundaries.name,
        )
        raise PopEngineError(problem)


def _reconciled(
    every: gpd.GeoDataFrame, units: gpd.GeoDataFrame, spare: pd.Index, level: CensusLevel, notes: list[str]
) -> gpd.GeoDataFrame:
    """The units, brought into line with their parents in `every`. `spare` parents have a boundary with no row."""
    rests, gaps, at_odds = [], [], {}
    for index, children in units[units["parent"] >= 0].groupby("parent"):
        parent, summed = every.loc[index], children["population"].sum()
        if not abs(parent["population"] - summed) >= 0.5:
            continue
        land = parent.geometry.difference(children.union_all())
        left_share = land.area / parent.geometry.area
        if summed < parent["population"] and left_share > (0 if index in spare else _UNCOVERED_SHARE):
            rests.append(_rest(parent, children, land))
            continue
        ratio = summed / max(parent["population"], 1)
        has_giant = len(children) > 1 and children["population"].max() > parent["population"]
        empties_land = ratio > 1 and (index in spare or left_share > _INHABITED_SHARE)
        is_at_odds = has_giant or empties_land or not _LIKELY_RATIOS[0] <= ratio <= _LIKELY_RATIOS[1]
        if is_at_odds and not level.scale_to_totals:
            at_odds[index] = summed
        is_scaled = summed > 0 and (level.scale_to_totals or (is_at_odds and level.over_parent == "scale"))
        gaps.append(Gap(parent["name"], parent["population"], summed, is_scaled))
        if is_scaled:
            units.loc[children.index, ["population", *_counts(units)]] *= parent["population"] / summed
    notes += gap_notes(gaps) + _rest_notes(rests, every)
    if at_odds and level.over_parent is None:
        raise _over_parent_question(every, pd.Series(at_odds), level)
    if at_odds and level.over_parent == "parent":
        units = units[~units["parent"].isin(at_odds)]
        names = some_of(every.loc[list(at_odds), "name"])
        notes.append(_("These were used whole, since their units do not agree with them: {names}.", names=names))
    if not rests:
        return units
    rest_units = gpd.GeoDataFrame(rests, crs=every.crs)
    return pd.concat([units, rest_units.set_geometry(polygons_only(rest_units.geometry))])


def _over_parent_question(every: gpd.GeoDataFrame, summed: pd.Series, level: CensusLevel) -> Question:
    """`summed` has the people in the units of each parent that they are at odds with."""
    parents = every.loc[summed.index]
    problem = _(
        "The units of {name} in {file} hold {summed} people, but it has {stated} (such parents: {count}). "
        "Keep their counts, scale them to the parent, or use the parent whole? With the first two, any of its land "
        "that they do not cover gets nobody.",
        name=parents["name"].iloc[0],
        file=level.counts_file.name,
        summed=f"{summed.iloc[0]:,.0f}",
        stated=f"{parents['population'].iloc[0]:,.0f}",
        count=len(parents),
    )
    total = float(finest(every)["population"].sum())
    totals = {"parent": total, "scale": total, "keep": total + float((summed - parents["population"]).sum())}
    return Question(problem, "over_parent", totals, {option: Preview(people) for option, people in totals.items()})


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


def _rest(parent: pd.Series, children: gpd.GeoDataFrame, land: BaseGeometry) -> pd.Series:
    """A unit for the people and land of a parent that its children leave over."""
    numbers = ["population", *_counts(children)]
    left = (parent.reindex(numbers).astype(float) - children[numbers].sum()).clip(lower=0)
    labels = {"id": f"{parent['id']}-rest", "name": _("Rest of {name}", name=parent["name"])}
    return pd.Series({**labels, "geometry": land, "level": children["level"].iloc[0], "parent": parent.name, **left})


def _rest_notes(rests: list[pd.Series], every: gpd.GeoDataFrame) -> list[str]:
    if not rests:
        return []
    return [
        _(
            "{people} people of {name} are in none of its units, and go on the rest of its land.",
            people=f"{sum(rest['population'] for rest in rests):,.0f}",
            name=some_of(every.loc[[rest["parent"] for rest in rests], "name"]),
        )
    ]


def _with_inherited_counts(every: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A unit that lacks a further count takes its parent's share of it."""
    shares = every[_counts(every)].div(every["population"], axis=0).reindex(every["parent"]).set_axis(every.index)
    return every.fillna(shares.mul(every["population"], axis=0)) if len(shares.columns) else every


def _counts(units: pd.DataFrame) -> list[str]:
    return [label for label in units if label.startswith(COUNT)]
