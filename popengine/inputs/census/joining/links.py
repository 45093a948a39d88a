"""The planner's decisions on rows, and the units that the links between rows and places make."""

import numpy as np
import pandas as pd

from popengine.inputs.census.keys import labels_of, references
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import CensusLevel

Links = dict[int, list[int]]
"""The places of each row, all by their index."""

_MOST_SENTENCES = 8


def apply_decisions(links: Links, rows: pd.DataFrame, places: pd.DataFrame, level: CensusLevel) -> list[str]:
    """Apply the planner's matches and omissions, and describe them. One that names nothing in the files is skipped."""
    if not (level.matches or level.leave_out):
        return []
    row_of, place_of = references(rows) | references(rows[rows["status"] == "unplaced"]), references(places)
    skipped = [key for key in level.leave_out if key not in row_of]
    matched = []
    for key, targets in level.matches.items():
        row = row_of.get(key)
        if row is None or rows.at[row, "status"] != "unplaced" or not place_of.keys() >= set(targets):
            skipped.append(key)
        else:
            links[row] = [place_of[target] for target in targets]
            matched.append(row)
    left_out = rows.loc[list(dict.fromkeys(row_of[key] for key in level.leave_out if key in row_of))]
    left_out = left_out[left_out["status"].isin(["unplaced", "no_count"])]
    rows.loc[left_out.index, "status"] = "left_out"
    links.update({row: [] for row in left_out.index})
    notes = _match_notes(rows.loc[[row for row in matched if links[row]]], links, places) + _omission_notes(left_out)
    if skipped:
        notes.append(
            _("The decision on {row} was skipped: its row or boundary is not in the files.", row=some_of(skipped))
        )
    return notes


def connected(links: Links, rows: pd.Index, places: pd.Index) -> tuple[pd.Series, pd.Series]:
    """A number for each row and place that is shared by all those linked to it, or -1 if it has no link."""
    starts = rows.get_indexer([row for row, linked in links.items() for _place in linked])
    ends = len(rows) + places.get_indexer([place for linked in links.values() for place in linked])
    units = np.full(len(rows) + len(places), -1)
    linked = np.concatenate([starts, ends])
    if len(np.unique(linked)) == len(linked):  # one to one, as in most censuses, which need not wait for SciPy to load
        units[starts] = units[ends] = starts
    else:
        from scipy.sparse import coo_array, csgraph

        graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=(len(units), len(units)))
        units[linked] = csgraph.connected_components(graph, directed=False)[1][linked]
    return pd.Series(units[: len(rows)], index=rows), pd.Series(units[len(rows) :], index=places)


def _match_notes(rows: pd.DataFrame, links: Links, places: pd.DataFrame) -> list[str]:
    place_names = labels_of(places)
    pairs = [(name, some_of(place_names[links[row]])) for row, name in labels_of(rows).items()]
    if len(rows) > _MOST_SENTENCES:
        about = {"count": len(rows), "people": f"{rows['population'].sum():,.0f}"}
        return [
            _(
                "{count} rows ({people} people) were placed by hand: {pairs}.",
                pairs=some_of(map(" = ".join, pairs)),
                **about,
            )
        ]
    return [
        _("{row} ({people} people) was placed in {places}.", row=name, people=f"{people:,.0f}", places=targets)
        for (name, targets), people in zip(pairs, rows["population"], strict=True)
    ]


def _omission_notes(rows: pd.DataFrame) -> list[str]:
    if len(rows) > _MOST_SENTENCES:
        about = {"count": len(rows), "people": f"{rows['population'].sum():,.0f}"}
        return [
            _(
                "{count} rows ({people} people) were left out on purpose: {rows}.",
                rows=some_of(labels_of(rows)),
                **about,
            )
        ]
    return [
        _("{row} has no count, and was left out on purpose.", row=name)
        if np.isnan(people)
        else _("{row} ({people} people) was left out on purpose.", row=name, people=f"{people:,.0f}")
        for name, people in zip(labels_of(rows), rows["population"], strict=True)
    ]
