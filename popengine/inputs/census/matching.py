"""Matching rows to boundaries where there is no doubt, and suggesting matches where there is."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from popengine.inputs.census.keys import code_key, name_key, name_stem
from popengine.inputs.files.tables import folded

_SHORTEST_PREFIX = 5
_MOST_COMPARISONS = 4_000_000


def match(rows: pd.DataFrame, places: pd.DataFrame) -> dict[int, int]:
    """The place of each row that has one key in common with exactly one place, trying the strictest keys first.

    Names never override codes: where the two files share a coding, names only match what has no code.
    """
    found: dict[int, int] = {}
    for row_keys, place_keys in _code_keys(rows["id"], places["id"]):
        found |= _unique_pairs(row_keys, place_keys, found)
    by_code = len(found) * 2 > min((rows["id"] != "").sum(), (places["id"] != "").sum())
    rows, places = rows.drop(index=list(found)), places.drop(index=list(found.values()))
    row_parents, place_parents = (side["parent"].map(code_key).map(name_stem) for side in (rows, places))
    shared = set(row_parents) & set(place_parents) - {""}
    for row_form, place_form in ((folded, folded), (name_key, name_key), (name_key, name_stem), (name_stem, name_key)):
        row_names, place_names = rows["name"].map(row_form), places["name"].map(place_form)
        within = (row_parents + "/" + row_names).where(row_names != "", ""), place_parents + "/" + place_names
        for row_keys, place_keys in (within, (row_names, place_names)):
            for row, place in _unique_pairs(row_keys, place_keys, found).items():
                parents = {row_parents[row], place_parents[place]}
                elsewhere = len(parents - {""}) > 1 and parents & shared
                if not (elsewhere or (by_code and rows.at[row, "id"] and places.at[place, "id"])):
                    found[row] = place
    return found


def suggest(rows: pd.DataFrame, places: pd.DataFrame) -> dict[int, int]:
    """A likely place for some of the rows: one with a similar name, else one left over in the same parent."""
    if not 0 < len(rows) * len(places) <= _MOST_COMPARISONS:
        return {}
    from rapidfuzz import fuzz, process

    names = [side["name"].map(name_stem).tolist() for side in (rows, places)]
    alike = 0.7 * process.cdist(*names, scorer=fuzz.partial_ratio) + 0.3 * process.cdist(*names, scorer=fuzz.ratio)
    alike[np.array(names[0]) == ""] = 0
    codes_alike = process.cdist(rows["id"].tolist(), places["id"].tolist(), scorer=fuzz.ratio)
    related = _same(rows["parent"].map(name_stem), places["parent"].map(name_stem))
    related |= _same(*(side["id"].str[:-2].where(side["id"].str.len() > 3, "") for side in (rows, places)))
    scores = np.where((alike >= 70) | related, 1 + alike * (alike >= 45) + 30 * related + codes_alike / 20, 0)
    found: dict[int, int] = {}
    while scores.any() and len(found) < 500:
        row, place = np.unravel_index(scores.argmax(), scores.shape)
        found[rows.index[row]] = places.index[place]
        scores[row] = scores[:, place] = 0
    return found


def _code_keys(*sides: pd.Series) -> Iterator[list[pd.Series]]:
    """Codes as they are, without leading zeros, and cut to the length that the shorter file uses."""
    yield list(sides)
    yield [codes.map(code_key) for codes in sides]
    lengths = [codes[codes != ""].str.len().median() for codes in sides]
    if abs(lengths[0] - lengths[1]) >= 1 and min(lengths) >= _SHORTEST_PREFIX:
        yield [codes.str[: int(min(lengths))] for codes in sides]


def _unique_pairs(row_keys: pd.Series, place_keys: pd.Series, found: dict[int, int]) -> dict[int, int]:
    """Keys that occur once on each side, among rows and places that are still free."""
    rows, places = (keys[keys != ""].drop_duplicates(keep=False) for keys in (row_keys, place_keys))
    taken = set(found.values())
    free = {key: place for place, key in places.items() if place not in taken}
    return {row: free[key] for row, key in rows.items() if key in free and row not in found}


def _same(left: pd.Series, right: pd.Series) -> np.ndarray:
    column = left.to_numpy(dtype=str)[:, None]
    return (column == right.to_numpy(dtype=str)) & (column != "")
