"""Matching rows to boundaries where there is no doubt."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from popengine.inputs.census.key_forms import NameForm, best_code_form, convention_forms, name_forms, plain_codes
from popengine.inputs.census.keys import name_key, name_stem, parent_key

Matches = dict[int, int]
"""The boundary of each row, both by their index."""

_CONVENTION_SHARE = 0.3


def match(rows: pd.DataFrame, places: pd.DataFrame) -> Matches:
    """The boundary of each row that shares a key with exactly one, trying the strictest keys first.

    Names never override codes: where the two files share a coding, names only match what has no code.
    """
    by_code = _by_code(rows["id"], places["id"])
    shares_coding = len(by_code) * 2 > min((rows["id"] != "").sum(), (places["id"] != "").sum())
    rows, places = _rest(rows, places, by_code)
    by_name = _by_name(rows, places, shares_coding)
    if shares_coding or not by_name:
        return by_code | by_name
    return by_code | _within_covered_parents(rows, places, by_name)


def _rest(rows: pd.DataFrame, places: pd.DataFrame, found: Matches) -> tuple[pd.DataFrame, pd.DataFrame]:
    return rows.drop(index=list(found)), places.drop(index=list(found.values()))


def _by_code(rows: pd.Series, places: pd.Series) -> Matches:
    rows, places = rows[rows != ""], places[places != ""]
    if rows.empty or places.empty:
        return {}
    found = _unique_pairs(rows.to_dict(), places.to_dict(), {})
    possible = min(rows.nunique(), places.nunique())
    if len(found) < possible:
        found |= _unique_pairs(plain_codes(rows).to_dict(), plain_codes(places).to_dict(), found)
    if len(found) * 2 < possible:
        form, shared = best_code_form(rows, places)
        if shared * 2 >= possible:
            found |= _unique_pairs(form(rows).to_dict(), form(places).to_dict(), found)
    return found


def _by_name(rows: pd.DataFrame, places: pd.DataFrame, shares_coding: bool) -> Matches:
    rows, places = rows[rows["name"] != ""], places[places["name"] != ""]
    possible = min(len(rows), len(places))
    if not possible:
        return {}
    row_names, place_names = rows["name"].to_dict(), places["name"].to_dict()
    row_parents, place_parents = (side["parent"].map(parent_key).to_dict() for side in (rows, places))
    shared_parents = set(row_parents.values()) & set(place_parents.values()) - {""}
    row_codes, place_codes = rows["id"].to_dict(), places["id"].to_dict()
    found: Matches = {}

    def is_allowed(row: int, place: int) -> bool:
        parents = {row_parents[row], place_parents[place]} - {""}
        is_elsewhere = len(parents) > 1 and bool(parents & shared_parents)
        return not (is_elsewhere or (shares_coding and row_codes[row] and place_codes[place]))

    def pairs(row_keys: dict[int, str], place_keys: dict[int, str]) -> Matches:
        """Within the parent first."""
        within = _unique_pairs(_prefixed(row_keys, row_parents), _prefixed(place_keys, place_parents), found)
        new = within | _unique_pairs(row_keys, place_keys, found | within)
        return {row: place for row, place in new.items() if is_allowed(row, place)}

    for row_form, place_form in name_forms(rows["name"], places["name"]):
        found |= pairs(_keys(row_names, row_form), _keys(place_names, place_form))
        if len(found) == possible:
            return found
    row_paths, place_paths = (
        (side["parent"] + side["name"])[side["parent"] != ""].to_dict() for side in (rows, places)
    )
    found |= pairs(_keys(row_names, name_key), _keys(place_paths, name_key))
    found |= pairs(_keys(row_paths, name_key), _keys(place_names, name_key))
    plain = len({*map(name_stem, row_names.values())} & {*map(name_stem, place_names.values())})
    for row_form, place_form in convention_forms():
        row_keys, place_keys = _keys(row_names, row_form), _keys(place_names, place_form)
        if len({*row_keys.values()} & {*place_keys.values()}) - plain >= max(2, _CONVENTION_SHARE * possible):
            found |= pairs(row_keys, place_keys)
    return found


def _within_covered_parents(rows: pd.DataFrame, places: pd.DataFrame, found: Matches) -> Matches:
    """Boundaries of one area against a national table: a namesake in a far parent is no match, and no rival."""
    is_matched = pd.Series(rows.index.isin(list(found)), index=rows.index)
    siblings = is_matched.groupby(rows["parent"])
    matched, size = siblings.transform("sum"), siblings.transform("size")
    is_covered = (matched * 2 >= size) & (rows["parent"] != "")
    if is_covered[is_matched].mean() < 0.8 or is_covered.all():
        return found
    for row in rows.index[is_matched & (matched == 1) & (size >= 4)]:
        drawn_parent = parent_key(places.at[found[row], "parent"])
        if not drawn_parent or drawn_parent != parent_key(rows.at[row, "parent"]):
            del found[row]
    rows, places = _rest(rows, places, found)
    return found | _by_name(rows[is_covered[rows.index]], places, shares_coding=False)


def _keys(names: dict[int, str], form: NameForm) -> dict[int, str]:
    return {index: form(name) for index, name in names.items()}


def _prefixed(keys: dict[int, str], parents: dict[int, str]) -> dict[int, str]:
    return {index: f"{parents[index]}/{key}" for index, key in keys.items() if key and parents[index]}


def _unique_pairs(row_keys: dict[int, str], place_keys: dict[int, str], found: Matches) -> Matches:
    """Keys that occur once on each side, among rows and boundaries that are still free."""
    single = _single(row_keys.values()) & _single(place_keys.values())
    taken = set(found.values())
    free = {key: place for place, key in place_keys.items() if key in single and place not in taken}
    return {row: free[key] for row, key in row_keys.items() if key in free and row not in found}


def _single(keys: Iterable[str]) -> set[str]:
    return {key for key, count in Counter(keys).items() if key and count == 1}
