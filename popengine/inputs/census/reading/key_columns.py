"""Finding the columns of codes, names and parents, by the values that the table and the boundaries share."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from pathlib import Path

import pandas as pd

from popengine.inputs.census.joining.matching import match
from popengine.inputs.census.key_forms import best_code_form, name_variants, path_parents, plain_codes, without_code
from popengine.inputs.census.keys import clean_code, filled, name_key, name_stem, parent_key
from popengine.inputs.census.reading import vocabulary
from popengine.inputs.census.reading.vocabulary import says
from popengine.inputs.files.headers import tidy
from popengine.inputs.files.tables import find_column, folded
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.region.census import ROLES

JOINED = " + "
"""Between the labels of columns whose values together make a code."""

_NUMERIC = re.compile(r"[A-Za-z]{0,3}[\d\W_]+(\d[Ee]\+\d+)?|[A-Z\d]*\d[A-Z\d]*")
_CUT_OFF_CODE = r"\d[.,]\d*[eE]\+\d+"
_NEARLY_ALL = 0.9
_FIRST_COLUMNS = 10
_CODES_CHECKED = 2000


@dataclass
class _Side:
    """The table or the boundaries' attributes, with the columns chosen so far."""

    frame: pd.DataFrame
    given: dict[str, str]
    """By role, the columns that the region file names."""

    def __post_init__(self) -> None:
        self.chosen = dict(self.given)
        self._distinct: dict[str, pd.Series] = {}

    def distinct(self, label: str) -> pd.Series:
        if label not in self._distinct:
            values = pd.Series(_column(self.frame, label).unique(), dtype="str")
            self._distinct[label] = values[values != ""]
        return self._distinct[label]

    def options(self, role: str, candidates: list[str]) -> list[str]:
        if role in self.given:
            return [self.given[role]] if self.given[role] else []
        return [label for label in candidates if label not in self.given.values()]

    @cached_property
    def samples(self) -> dict[str, list[str]]:
        """Some values of each column that its label does not rule out."""
        sample = self.frame.iloc[:: len(self.frame) // 50 + 1]
        samples = {
            label: list(filter(filled, values)) for label, values in zip(sample, sample.to_numpy().T, strict=True)
        }
        return {label: values for label, values in samples.items() if not _is_ruled_out(label, values)}

    @cached_property
    def word_columns(self) -> list[str]:
        return [label for label, values in self.samples.items() if _are_words(values)]

    @cached_property
    def name_columns(self) -> list[str]:
        labelled = [label for label in self.samples if says(vocabulary.NAME, label)]
        return [
            label
            for label in dict.fromkeys(self.word_columns + labelled)
            if not (says(vocabulary.CODE, label) and all(re.fullmatch(r"[!-~]+", text) for text in self.samples[label]))
        ]

    @cached_property
    def code_columns(self) -> list[str]:
        positions = {label: position for position, label in enumerate(self.frame)}
        last_name = max((at for label in self.word_columns if (at := positions[label]) < _FIRST_COLUMNS), default=2)
        return [
            label
            for label, values in self.samples.items()
            if says(vocabulary.CODE, label) or _may_be_codes(values, is_before_counts=positions[label] <= last_name)
        ]

    def joined_code_columns(self) -> list[str]:
        """Runs of adjacent columns of digits, such as a state's, a county's and a tract's."""
        labels, found = list(self.frame), []
        parts = {label for label in self.code_columns if self.distinct(label).str.isdigit().all()}
        for start, size in product(range(len(labels)), (2, 3, 4)):
            run = labels[start : start + size]
            if len(run) == size and parts.issuperset(run) and all(self._repeats(label) for label in run[:-1]):
                found.append(JOINED.join(run))
        return found

    def _repeats(self, label: str) -> bool:
        return len(self.distinct(label)) * 2 <= len(self.frame)

    def follows_id(self, label: str) -> bool:
        """Whether each id has one value in the column, as it has one name but several ages."""
        if not (code := self.chosen.get("id")) or not self._repeats(code):
            return True
        pairs = pd.concat([_column(self.frame, code), self.frame[label]], axis=1).drop_duplicates()
        return len(pairs) <= 1.5 * len(self.distinct(code))

    def finest(self, labels: list[str]) -> int:
        return max((len(self.distinct(label)) for label in labels), default=0)


def key_columns(
    level: CensusLevel, table: pd.DataFrame, fields: pd.DataFrame, above: set[str], notes: list[str]
) -> dict[str, str]:
    """The id, name and parent columns of the table and of the boundaries' `fields`, under their region-file keys.

    `above` holds the `parent_key` of the codes and names of the coarser level.
    """
    given = _given(level, table, fields)
    rows = _Side(table, {role: given[role] for role in ROLES if role in given})
    if not level.table:
        _fill_by_labels(rows, above)
        return rows.chosen
    places = _Side(fields, {role: given[key] for role in ROLES if (key := f"boundary_{role}") in given})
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
    if has_names and "id" not in rows.given and _column(table, rows.chosen["id"]).str.fullmatch(_CUT_OFF_CODE).any():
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


def place_labels(frame: pd.DataFrame, columns: tuple[str | None, ...], path: Path, key: str) -> pd.DataFrame:
    """The `id`, `name` and `parent` of each row, from those three columns. `key` is the id's in the region file."""
    ids, names, parents = (_column(frame, label) for label in columns)
    for row, code in ids[ids.str.fullmatch(_CUT_OFF_CODE)].items():
        problem = _(
            "Row {row} of {file} has the code {code}: a spreadsheet has cut off its last digits. Export the file "
            "again with the codes formatted as text, or use no code column and match by name.",
            row=row,
            file=path.name,
            code=code,
        )
        raise Question(problem, key, [""])
    if columns[2] and columns[2] == columns[1]:
        parents = path_parents(names)
    if columns[0] and columns[0] == columns[1]:
        names = names.map(without_code)
        ids = ids.str.extract(r"(\w*\d[\d.]*)(?:[)\]]$|[\s:\-–]|[^\x00-\x7f])", expand=False).fillna(ids)
    return pd.DataFrame(
        {"id": ids.map(clean_code), "name": names.map(filled).map(tidy), "parent": parents.map(clean_code)}, dtype="str"
    )


def ancestor_columns(frame: pd.DataFrame, name: str | None, parent: str | None) -> list[str]:
    """The parent column, after the columns of still coarser places, which each parent lies in one of."""
    if not parent or parent == name:
        return []
    side = _Side(frame, {})
    parents = len(side.distinct(parent))
    coarser = [
        label
        for label in side.name_columns
        if label not in (name, parent)
        and 1 < len(side.distinct(label)) < parents
        and len(frame[[label, parent]].drop_duplicates()) <= 1.2 * frame[parent].nunique()
    ]
    return [*sorted(coarser, key=lambda label: len(side.distinct(label))), parent]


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


def _column(frame: pd.DataFrame, label: str | None) -> pd.Series:
    if not label:
        return pd.Series("", index=frame.index, dtype="str")
    if label in frame:
        return frame[label]
    first, *others = (frame[part].str.zfill(frame[part].str.len().max()) for part in label.split(JOINED))
    return first.str.cat(others, sep="-")


def _is_ruled_out(label: str, values: list[str]) -> bool:
    """Numbers that are labelled as people, or as the rows' own numbers, are no key."""
    is_people = says(vocabulary.PEOPLE, label) and not says(vocabulary.CODE, label)
    return (is_people or says(vocabulary.SERIAL, label)) and not any(map(str.isalpha, "".join(values[:5])))


def _are_words(values: list[str]) -> bool:
    return sum(not _NUMERIC.fullmatch(value) for value in values) * 2 > len(values)


def _may_be_codes(values: list[str], is_before_counts: bool) -> bool:
    """Plain numbers are codes only if they are all of one width, or stand where no counts do."""
    if _are_words(values):
        return sum(without_code(text) != text or (text.isupper() and len(text) < 7) for text in values) * 2 > len(
            values
        )
    if not all(re.fullmatch(r"[\d\s.,+-]+", text) for text in values) or len(set(map(len, values))) == 1:
        return True
    return is_before_counts and not any(re.fullmatch(r"-?\d+\.\d*[1-9]\d*", text) for text in values)


def _choose(role: str, rows: _Side, places: _Side, pair: tuple[str, str]) -> None:
    rows.chosen[role], places.chosen[role] = pair


def _pair_names(rows: _Side, places: _Side) -> None:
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


def _pair_joined_names(rows: _Side, places: _Side, left: list[str], right: list[str], to_beat: float) -> bool:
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


def _pair_codes(rows: _Side, places: _Side) -> bool:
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


def _best_codes(rows: _Side, places: _Side, scores: dict[tuple[str, str], int]) -> tuple[str, str] | None:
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


def _are_same_coding(rows: _Side, places: _Side, pair: tuple[str, str]) -> bool:
    """Two files may each number their rows from 1, in different orders. The names tell, or else the labels."""
    if "id" in rows.given and "id" in places.given:
        return True
    sides = [
        pd.DataFrame({"id": _column(side.frame, label), "name": _column(side.frame, side.chosen.get("name"))})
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
    is_labelled = all(says(vocabulary.CODE, label) for label in pair) or folded(pair[0]) == folded(pair[1])
    return is_labelled or not _counts_from_one(places.distinct(pair[1]))


def _counts_from_one(codes: pd.Series) -> bool:
    numbers = pd.to_numeric(codes, errors="coerce")
    return bool(numbers.notna().all() and numbers.max() <= 1.1 * len(numbers))


def _drop_coarse_names(rows: _Side, places: _Side) -> None:
    """Names that many codes share are those of parents."""
    if name := places.chosen.get("name"):
        is_coarse = len(places.distinct(name)) * 4 <= len(places.distinct(places.chosen["id"]))
        if is_coarse and "name" not in rows.given | places.given:
            del rows.chosen["name"], places.chosen["name"]


def _choose_path_parents(rows: _Side, places: _Side) -> None:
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


def _parent_options(side: _Side) -> list[str]:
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


def _pair_parents(rows: _Side, places: _Side) -> None:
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


def _fill_by_labels(side: _Side, known: set[str]) -> None:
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
            and (len(side.distinct(label)) * 2 > finest or side.distinct(label).str.fullmatch(_CUT_OFF_CODE).any())
        ],
    )
    if "parent" not in side.chosen:
        parents = _parent_options(side)
        linked = [label for label in dict.fromkeys(parents + side.code_columns) if known_share(label) > 0.5]
        linked = [label for label in linked if label in parents or len(side.distinct(label)) < len(side.frame)]
        choose("parent", linked or [label for label in parents if says(vocabulary.PARENT, label)])


def _nesting_column(side: _Side) -> str:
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
