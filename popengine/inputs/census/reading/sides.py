"""The table or the boundaries' attributes as one side of a join: which columns hold words, and which codes."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import pandas as pd

from popengine.inputs.census.key_forms import without_code
from popengine.inputs.census.keys import filled
from popengine.inputs.census.reading import vocabulary
from popengine.inputs.census.reading.vocabulary import says
from popengine.region.census import JOINED

CUT_OFF_CODE = r"\d[.,]\d*[eE]\+\d+"
_NUMERIC = re.compile(r"[A-Za-z]{0,3}[\d\W_]+(\d[Ee]\+\d+)?|[A-Z\d]*\d[A-Z\d]*")
_FIRST_COLUMNS = 10


@dataclass
class Side:
    """The table or the boundaries' attributes, with the columns chosen so far."""

    frame: pd.DataFrame
    given: dict[str, str]
    """By role, the columns that the region file names."""

    def __post_init__(self) -> None:
        self.chosen = dict(self.given)
        self._distinct: dict[str, pd.Series] = {}

    def distinct(self, label: str) -> pd.Series:
        if label not in self._distinct:
            values = pd.Series(key_cells(self.frame, label).unique(), dtype="str")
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
        pairs = pd.concat([key_cells(self.frame, code), self.frame[label]], axis=1).drop_duplicates()
        return len(pairs) <= 1.5 * len(self.distinct(code))

    def finest(self, labels: list[str]) -> int:
        return max((len(self.distinct(label)) for label in labels), default=0)


def key_cells(frame: pd.DataFrame, label: str | None) -> pd.Series:
    """The cells of a column, of joined columns, or blanks for no column."""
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
