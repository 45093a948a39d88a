"""Finding the columns of codes, names and parents, by the values that the table and the boundaries share."""

from itertools import permutations, product
from pathlib import Path

import pandas as pd

from popengine.inputs.census.joining.matching import match
from popengine.inputs.census.key_forms import best_code_form, name_variants, path_parents, plain_codes
from popengine.inputs.census.keys import clean_code, name_key, name_stem, parent_key
from popengine.inputs.census.reading import vocabulary
from popengine.inputs.census.reading.sides import CUT_OFF_CODE, Side, key_cells
from popengine.inputs.census.reading.vocabulary import says
from popengine.inputs.files.tables import find_column, folded
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.region.census import JOINED, ROLES

_NEARLY_ALL = 0.9
_CODES_CHECKED = 2000


def key_columns(
    level: CensusLevel, table: pd.DataFrame, fields: pd.DataFrame, above: set[str], notes: list[str]
) -> dict[str, str]:
    """The id, name and parent columns of the table and of the boundaries' `fields`, under their region-file keys.

    `above` holds the `parent_key` of the codes and names of the coarser level.
    """
    given = _given(level, table, fields)
    rows = Side(table, {role: given[role] for role in ROLES if role in given})
    if not level.table:
        _fill_by_labels(rows, above)
        return rows.chosen
    places = Side(fields, {role: given[key] for role in ROLES if (key := f"boundary_{role}") in given})
    _pair_names(rows, places)
    has_names = "name" in rows.chosen and "name" in places.chosen
    has_coding = _pair_codes(rows, places)
    if has_coding:
        _drop_coarse_names(rows, places)
    _pair_parents(rows, places)
    _fill_by_labels(rows, above)
    if not has_coding:
        _choose_path_parents(rows, places)
    if not rows.chosen["parent"] and "parent" not in rows.given:
        rows.chosen["parent"] = _nesting_column(rows)
    names = rows.distinct(rows.chosen["name"]).map(name_stem) if rows.chosen["name"] else []
    _fill_by_labels(places, above | set(names))
    if has_names and "id" not in rows.given and key_cells(table, rows.chosen["id"]).str.fullmatch(CUT_OFF_CODE).any():
        problem = _(
            "A spreadsheet has cut off the last digits of the codes under {column}, so rows are matched by name.",
            column=rows.chosen["id"],
        )
        notes.append(problem)
        rows.chosen["id"] = ""
    if not has_coding and "id" not in rows.given | places.given and rows.chosen["name"]:
        codes = [side.distinct(side.chosen["id"]) for side in (rows, places) if side.chosen["id"]]
        if len(codes) == 2 and best_code_form(*codes)[1]:  # they would match, but by chance or against the names
            rows.chosen["id"] = ""
    return rows.chosen | {f"boundary_{role}": label for role, label in places.chosen.items()}


def _given(level: CensusLevel, table: pd.DataFrame, fields: pd.DataFrame) -> dict[str, str]:
    """The columns that the region file names. One that only the boundaries have is taken to mean theirs."""

    def find(frame: pd.DataFrame, wanted: str, path: Path, key: str) -> str:
        parts = [wanted] if wanted in frame else wanted.split(JOINED)
        return wanted and JOINED.join(find_column(frame, part, path, key) for part in parts)

    given = {}
    for role in ROLES:
        for key in (role, f"boundary_{role}"):
            if (wanted := getattr(level, key)) is None:
                continue
            if key == role and not (level.table and wanted in fields and folded(wanted) not in map(folded, table)):
                given[key] = find(table, wanted, level.counts_file, key)
            else:
                given[f"boundary_{role}"] = find(fields, wanted, level.boundaries, key)
    return given


def _choose(role: str, rows: Side, places: Side, pair: tuple[str, str]) -> None:
    rows.chosen[role], places.chosen[role] = pair


def _pair_names(rows: Side, places: Side) -> None:
    """Choose the two columns with most names in common: as they are written, or else in any form."""
    left, right = (side.options("name", side.name_columns) for side in (rows, places))
    if rows.given.get("name") and "name" not in places.given:  # the planner may call a code a name
        right += places.options("name", [label for label in places.code_columns if label not in right])
    finest = places.finest([label for label in right if label in places.name_columns])
    scores = _shared(
        {label: rows.distinct(label) for label in left}, {label: places.distinct(label) for label in right}
    )
    if max(scores.values(), default=0) < _NEARLY_ALL * finest:
        if _pair_joined_names(rows, places, left, right, max(scores.values(), default=0)):
            return
        ours, theirs = (
            {label: name_variants(side.distinct(label)) for label in labels}
            for side, labels in ((rows, left), (places, right))
        )
        scores = {pair: (scores[pair] + 9 * _shared_variants(ours[pair[0]], theirs[pair[1]])) / 10 for pair in scores}

    def rank(pair: tuple[str, str]) -> tuple[float, int, bool]:
        sizes = len(rows.distinct(pair[0])) + len(places.distinct(pair[1]))
        return scores[pair], sizes, says(vocabulary.NAME, pair[0])

    for pair in sorted(scores, key=rank, reverse=True):
        sizes = len(rows.distinct(pair[0])), len(places.distinct(pair[1]))
        # Both files name finer places than these, so these are the parents of names that do not match.
        are_parents = sizes[1] * 2 < finest and rows.finest(left) > max(2 * scores[pair], finest / 2)
        if scores[pair] and scores[pair] * 4 >= min(sizes) and not are_parents:
            _choose("name", rows, places, pair)
            return


def _shared(left: dict[str, pd.Series], right: dict[str, pd.Series]) -> dict[tuple[str, str], float]:
    ours, theirs = ({label: set(map(name_stem, side[label])) - {""} for label in side} for side in (left, right))
    return {(one, other): len(ours[one] & theirs[other]) for one in ours for other in theirs}


def _shared_variants(ours: list[set[str]], theirs: list[set[str]]) -> int:
    def found_in(names: list[set[str]], others: list[set[str]]) -> int:
        known = set[str]().union(*others)
        return sum(not known.isdisjoint(variants) for variants in names)

    return min(found_in(ours, theirs), found_in(theirs, ours))


def _pair_joined_names(rows: Side, places: Side, left: list[str], right: list[str], to_beat: float) -> bool:
    """One file has the parent and the name in one cell, and the other in two."""
    for whole, labels, split, names in ((rows, left, places, right), (places, right, rows, left)):
        cells = {label: set(whole.distinct(label).map(name_key)) for label in labels}
        for parent, name in permutations(dict.fromkeys([*names, *split.options("parent", split.name_columns)]), 2):
            if name not in names or len(split.distinct(parent)) >= len(split.distinct(name)):
                continue
            paths = set(map(name_key, (split.frame[parent] + split.frame[name]).unique()))
            for label, own in cells.items():
                if len(paths & own) > max(2 * to_beat, min(len(paths), len(own)) / 2):
                    whole.chosen["name"], split.chosen["name"] = label, name
                    split.chosen.setdefault("parent", parent)
                    return True
    return False


def _pair_codes(rows: Side, places: Side) -> bool:
    """Choose the two columns whose codes pair off best, unless the names contradict them. Whether there were any."""
    left, right = (side.options("id", side.code_columns) for side in (rows, places))
    ours, theirs = (
        {label: set(plain_codes(side.distinct(label).map(clean_code))) for label in labels}
        for side, labels in ((rows, left), (places, right))
    )
    scores = {(one, other): len(ours[one] & theirs[other]) for one in ours for other in theirs}
    best = _best_codes(rows, places, scores)
    to_beat = scores[best] if best else 0
    if to_beat < _NEARLY_ALL * len(places.frame):
        left, right = (side.options("id", side.code_columns + side.joined_code_columns()) for side in (rows, places))
        for pair in product(left, right):
            codes = rows.distinct(pair[0]), places.distinct(pair[1])
            if min(map(len, codes)) * _NEARLY_ALL > to_beat:
                scores[pair] = best_code_form(*codes)[1]
        best = _best_codes(rows, places, scores)
    if best:
        _choose("id", rows, places, best)
    return bool(best)


def _best_codes(rows: Side, places: Side, scores: dict[tuple[str, str], int]) -> tuple[str, str] | None:
    def rank(pair: tuple[str, str]) -> tuple[int, int, int]:
        labelled = sum(says(vocabulary.CODE, label) for label in pair)
        return scores[pair], len(rows.distinct(pair[0])) + len(places.distinct(pair[1])), labelled

    finest = min(side.finest(side.name_columns + side.code_columns) for side in (rows, places))
    if "name" in rows.chosen and "name" in places.chosen:
        finest = min(side.finest([side.chosen["name"]] if side.chosen["name"] else []) for side in (rows, places))
    for pair in sorted(scores, key=rank, reverse=True):
        smaller = min(len(rows.distinct(pair[0])), len(places.distinct(pair[1])))
        if scores[pair] * 4 >= max(smaller, 1) and smaller * 2 > finest and _are_same_coding(rows, places, pair):
            return pair
    return None


def _are_same_coding(rows: Side, places: Side, pair: tuple[str, str]) -> bool:
    """Two files may each number their rows from 1, in different orders. The names tell, or else the labels."""
    if "id" in rows.given and "id" in places.given:
        return True
    sides = [
        pd.DataFrame({"id": key_cells(side.frame, label), "name": key_cells(side.frame, side.chosen.get("name"))})
        .drop_duplicates()
        .assign(parent="")
        for side, label in zip((rows, places), pair, strict=True)
    ]
    by_code = match(*(side.assign(name="") for side in sides))
    if len(by_code) > _CODES_CHECKED:
        checked = list(by_code)[:: len(by_code) // _CODES_CHECKED + 1]
        sides = [sides[0].loc[checked], sides[1].loc[[by_code[row] for row in checked]]]
    by_name = match(*(side.assign(id="") for side in sides)) if all(side["name"].any() for side in sides) else {}
    coded = set(by_code.values())
    agreements = [by_code.get(row) == place for row, place in by_name.items() if row in by_code or place in coded]
    is_short = sides[1]["id"].str.len().max() < 5
    if len(agreements) > 1:
        return sum(agreements) >= (0.8 if is_short else 0.5) * len(agreements)
    if len(by_name) > 1 and not by_code:
        return False
    is_labelled = all(says(vocabulary.CODE, label) for label in pair) or folded(pair[0]) == folded(pair[1])
    return is_labelled or not any(map(_counts_from_one, (rows.distinct(pair[0]), places.distinct(pair[1]))))


def _counts_from_one(codes: pd.Series) -> bool:
    numbers = pd.to_numeric(codes, errors="coerce")
    return bool(numbers.notna().all() and numbers.max() <= 1.1 * len(numbers))


def _drop_coarse_names(rows: Side, places: Side) -> None:
    """Names that many codes share are those of parents."""
    if name := places.chosen.get("name"):
        is_coarse = len(places.distinct(name)) * 4 <= len(places.distinct(places.chosen["id"]))
        if is_coarse and "name" not in rows.given | places.given:
            del rows.chosen["name"], places.chosen["name"]


def _choose_path_parents(rows: Side, places: Side) -> None:
    """A name column is the parents' too, if its cells hold parents that the boundaries name, or that come in runs."""
    name = rows.chosen["name"]
    if not name or rows.chosen["parent"] or "parent" in rows.given:
        return
    parents = path_parents(rows.frame[name])
    keys = set(map(parent_key, parents.unique())) - {""}
    drawn = {label: set(places.distinct(label).map(parent_key)) for label in _parent_options(places)}
    shared = [label for label in drawn if len(drawn[label] & keys) * 2 > len(drawn[label])]
    if keys and (shared or _are_runs(parents)):
        rows.chosen["parent"] = name
    if shared:
        places.chosen.setdefault("parent", max(shared, key=lambda label: len(drawn[label])))


def _are_runs(values: pd.Series) -> bool:
    return bool(values.ne(values.shift()).sum() <= 2 * values.nunique() + 1)


def _parent_options(side: Side) -> list[str]:
    """Columns with fewer values than there are units."""
    taken = [label for label in (side.chosen.get("id"), side.chosen.get("name")) if label]
    most = min(side.finest(taken), len(side.frame) - 1)
    codes = [label for label in side.code_columns if says(f"{vocabulary.CODE}|{vocabulary.PARENT}", label)]
    return side.options(
        "parent",
        [
            label
            for label in side.frame
            if label in side.word_columns + codes
            and label not in taken
            and not says(vocabulary.NOT_PLACE, label)
            and 0 < len(side.distinct(label)) <= most
        ],
    )


def _pair_parents(rows: Side, places: Side) -> None:
    ours, theirs = (
        {label: side.distinct(label).map(clean_code).map(parent_key) for label in _parent_options(side)}
        for side in (rows, places)
    )
    scores = {
        (one, other): shared
        for (one, other), shared in _shared(ours, theirs).items()
        if shared and shared * 4 >= min(len(ours[one]), len(theirs[other]))
    }
    if scores:
        best = max(scores, key=lambda pair: (scores[pair], len(ours[pair[0]]) + len(theirs[pair[1]])))
        _choose("parent", rows, places, best)


def _fill_by_labels(side: Side, known: set[str]) -> None:
    """The roles that the other file did not settle get the finest column that is labelled so, or none."""

    def choose(role: str, labels: list[str]) -> None:
        free = [label for label in labels if label not in side.chosen.values() and side.follows_id(label)]
        side.chosen.setdefault(role, max(free, key=lambda label: len(side.distinct(label)), default=""))

    def known_share(label: str) -> float:
        return float(side.distinct(label).head(1000).map(clean_code).map(parent_key).isin(known).mean())

    names = [label for label in side.name_columns if not says(f"{vocabulary.NOT_PLACE}|{vocabulary.CODE}", label)]
    units = side.finest([side.chosen["id"]]) if side.chosen.get("id") else 0
    names = [
        label
        for label in names
        if len(side.distinct(label)) * 4 > units or (says(vocabulary.NAME, label) and len(side.distinct(label)) > 1)
    ]
    choose("name", [label for label in names if says(vocabulary.NAME, label)] or names)
    finest = side.finest(side.word_columns)
    choose(
        "id",
        [
            label
            for label in side.code_columns
            if says(vocabulary.CODE, label)
            and known_share(label) != 1
            and (len(side.distinct(label)) * 2 > finest or side.distinct(label).str.fullmatch(CUT_OFF_CODE).any())
        ],
    )
    if "parent" not in side.chosen:
        parents = _parent_options(side)
        linked = [label for label in dict.fromkeys(parents + side.code_columns) if known_share(label) > 0.5]
        linked = [label for label in linked if label in parents or len(side.distinct(label)) < len(side.frame)]
        choose("parent", linked or [label for label in parents if says(vocabulary.PARENT, label)])


def _nesting_column(side: Side) -> str:
    """The finest column before the names that has them in runs, with nearly each name under one value."""
    name, labels = side.chosen["name"], list(side.frame)
    nesting = [
        label
        for label in _parent_options(side)
        if name
        and labels.index(label) < labels.index(name)
        and len(side.distinct(label)) > 1
        and len(side.frame[[label, name]].drop_duplicates()) <= 1.5 * side.frame[name].nunique()
        and _are_runs(side.frame[label])
    ]
    return max(nesting, key=lambda label: len(side.distinct(label)), default="")
