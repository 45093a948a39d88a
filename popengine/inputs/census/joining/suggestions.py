"""Likely boundaries for the rows that have no certain one. The planner accepts them, or not."""

import numpy as np
import pandas as pd
from anyascii import anyascii
from numpy.typing import NDArray

from popengine.inputs.census.keys import name_stem, parent_key

Positions = NDArray[np.intp]

_MOST_PAIRS = 300_000
_ALIKE = 70
_BARELY_ALIKE = 45


def suggest(rows: pd.DataFrame, places: pd.DataFrame) -> dict[int, int]:
    """A boundary for some of the rows: one with a similar name, else one left over in the same parent."""
    pairs = _scored_pairs(rows, places)
    pairs = pairs[(pairs["alike"] >= _ALIKE) | pairs["related"]]
    scores = pairs["alike"].where(pairs["alike"] >= _BARELY_ALIKE, 0) + 30 * pairs["related"] + pairs["codes"] / 20
    # Of several namesakes that fit a boundary equally well, none is likelier than the others.
    best = pairs[(scores == scores.groupby(pairs["place"]).transform("max")) & (pairs["alike"] >= _ALIKE)]
    scores = scores[~pairs["place"].isin(best["place"][best["place"].duplicated()])]
    found: dict[int, int] = {}
    taken = set()
    for row, place in pairs.loc[scores.sort_values(ascending=False, kind="stable").index, ["row", "place"]].to_numpy():
        if row not in found and place not in taken:
            found[row] = place
            taken.add(place)
    return found


def resembling(rows: pd.DataFrame, places: pd.DataFrame) -> pd.Index:
    """The rows whose name is like that of one of the boundaries."""
    pairs = _scored_pairs(rows, places)
    return pd.Index(pairs["row"][pairs["alike"] >= _ALIKE].unique())


def _scored_pairs(rows: pd.DataFrame, places: pd.DataFrame) -> pd.DataFrame:
    """Pairs of a `row` and a `place`, with how `alike` their names and `codes` are, and whether they are `related`."""
    if rows.empty or places.empty:
        return pd.DataFrame({"row": [], "place": [], "alike": [], "codes": [], "related": np.array([], dtype=bool)})
    from rapidfuzz import fuzz, process

    names = [side["name"].map(name_stem) for side in (rows, places)]
    if len({column.str.isascii().mean() > 0.5 for column in names}) > 1:
        names = [column.map(anyascii).str.lower() for column in names]
    parents = [side["parent"].map(parent_key) for side in (rows, places)]
    codes = [side["id"] for side in (rows, places)]
    stems = [column.str[:-2].where(column.str.len() > 3, "") for column in codes]
    orders = [names, [column.str[::-1] for column in names], [parents[0] + names[0], parents[1] + names[1]], codes]
    row, place = _candidates(orders)

    def paired(sides: list[pd.Series]) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        return sides[0].to_numpy()[row], sides[1].to_numpy()[place]

    def same(sides: list[pd.Series]) -> NDArray[np.bool_]:
        left, right = paired(sides)
        return (left == right) & (left != "")

    row_names, place_names = paired(names)
    within = process.cpdist(row_names, place_names, scorer=fuzz.partial_ratio)
    whole = process.cpdist(row_names, place_names, scorer=fuzz.ratio)
    return pd.DataFrame(
        {
            "row": rows.index[row],
            "place": places.index[place],
            "alike": np.where(row_names == "", 0, 0.7 * within + 0.3 * whole),
            "codes": process.cpdist(*paired(codes), scorer=fuzz.ratio),
            "related": same(parents) | same(stems),
        }
    )


def _candidates(orders: list[list[pd.Series]]) -> tuple[Positions, Positions]:
    """Every pair, or in large files each row with the boundaries that sort next to it in any of the orders."""
    rows, places = map(len, orders[0])
    if rows * places <= _MOST_PAIRS:
        return np.divmod(np.arange(rows * places), places)
    reach = max(2, _MOST_PAIRS // (2 * len(orders) * rows))
    pairs = []
    for row_keys, place_keys in orders:
        order = np.argsort(place_keys.to_numpy())
        nearest = np.searchsorted(place_keys.to_numpy()[order], row_keys.to_numpy())
        window = (nearest[:, None] + np.arange(-reach, reach)).clip(0, places - 1)
        pairs.append(np.arange(rows)[:, None] * places + order[window])
    return np.divmod(np.unique(pairs), places)
