"""Finding the column that counts everyone, by its arithmetic. Labels rank what that leaves open."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.inputs.census.reading import vocabulary
from popengine.inputs.census.reading.quantities import (
    THROUGH,
    are_fractional,
    declared_unit,
    has_undeclared_unit,
    sample_numbers,
)
from popengine.inputs.census.reading.vocabulary import is_plain, says, years_in
from popengine.region.census import JOINED

_ROWS_COMPARED = 40
_COLUMNS_COMPARED = 250
_TWIN_SHARE = 0.8
"""A count this large beside another may be the same people, counted another way."""


@dataclass(frozen=True)
class Ranking:
    labels: list[str]
    """The columns of numbers, and any sum of them that may be the total, with the likeliest population first."""
    is_settled: bool
    """Whether the evidence leaves only the first."""


def rank_columns(table: pd.DataFrame, taken: list[str], year: int | None, is_census_table: bool) -> Ranking:
    """Rank the columns other than `taken`. Boundaries have many kinds of number, so need more evidence than a table."""
    numbers = sample_numbers(table, taken)
    counts = numbers[[label for label in numbers if _may_count(numbers[label], label) and not _is_padded(table[label])]]
    if len(numbers) == len(table):
        counts = _adding_up(counts)
    counts = counts * [declared_unit(table, label) or 1 for label in counts]
    title = table.attrs.get("title", "")
    of_year = [label for label in counts if not year or year in (years_in(label) or {year})]
    is_dated = any(map(years_in, of_year))
    ranking = _Columns(
        counts[of_year], title, is_census_table and (is_dated or len(of_year) == counts.shape[1])
    ).ranking()
    if not (ranking.is_settled or is_dated or len(of_year) == counts.shape[1]):
        ranking = _Columns(counts, title, is_census_table).ranking()
    return Ranking(list(dict.fromkeys([*ranking.labels, *counts] or numbers)), ranking.is_settled)


def _is_padded(cells: pd.Series) -> bool:
    return bool(cells.head(5000).str.fullmatch(r"0\d+").sum() > 1)


def _may_count(values: pd.Series, label: str) -> bool:
    """Not a code, a year, a row's number, a constant or a change."""
    values = values.dropna()
    if says(f"{vocabulary.CODE}|{vocabulary.SERIAL}", label) and not says(vocabulary.PEOPLE, label):
        return False
    if not values.max() > 0 or (values < 0).sum() > max(1, len(values) / 10):
        return False
    if len(values) < 4 or says(vocabulary.PEOPLE, label):
        return True
    step = values.diff().median()
    is_code = values.is_monotonic_increasing and (
        step == 1 or (step < values.min() / 500 and values.max() < 99 * values.min())
    )
    is_year = values.between(1900, 2100).all() and values.nunique() * 2 <= len(values)
    return not (is_code or is_year or values.nunique() == 1)


def _adding_up(counts: pd.DataFrame) -> pd.DataFrame:
    """Where a row is the total of some column, a count is largest in that row. A rate or a density is not."""
    levels = counts.sum() / counts.max()
    is_totalled = ((levels - levels.round()).abs() < 1e-4) & (levels > 1.5) & (counts.nunique() > 4)
    if not is_totalled.any():
        return counts
    total = counts.loc[counts.loc[:, is_totalled].idxmax().mode().iloc[0]]
    return counts.loc[:, ~(total < counts.max())]


@dataclass(frozen=True)
class _Columns:
    counts: pd.DataFrame
    """Some rows of the columns that may be counts, in people."""
    title: str
    needs_no_label: bool
    """Whether the largest column may be taken for people without a word or the two sexes to say so."""

    @cached_property
    def totals(self) -> pd.Series:
        return self.counts.sum().sort_values(ascending=False, kind="stable")

    @cached_property
    def compared(self) -> pd.DataFrame:
        """A few of the fuller rows, since pairs of columns are tried on them."""
        rows = self.counts.iloc[:, :_COLUMNS_COMPARED].fillna(0)
        size = rows.median(axis=1) + rows.max(axis=1) / 1e9
        rows = rows[size >= size.median()] if len(rows) > _ROWS_COMPARED else rows
        return rows.iloc[:: len(rows) // _ROWS_COMPARED + 1]

    def ranking(self) -> Ranking:
        if self.counts.empty:
            return Ranking([], is_settled=False)
        by_label = sorted(self.totals.index, key=_label_rank, reverse=True)
        labels = self._residents_first(list(self.totals.index))
        by_sex = next((label for label in labels[:20] if self.is_sum_of_sexes(label)), None)
        residents = [label for label in labels if says(vocabulary.RESIDENT, label) and is_plain(label)]
        if by_sex and len(residents) == 1 and self.totals[residents[0]] * _TWIN_SHARE > self.totals[by_sex]:
            by_sex = None  # those are the sexes of a part, such as the registered people
        if by_sex and not says(vocabulary.NOT_PEOPLE, by_sex):
            best, is_supported = by_sex, True
        else:
            best = max(labels, key=_label_rank)
            is_supported = says(vocabulary.PEOPLE, best) and not says(vocabulary.NOT_PEOPLE, best)
            if largest := next((label for label in labels[:5] if self._counts_all_others(label, labels)), None):
                best, is_supported = (best, True) if is_supported and is_plain(best) else (largest, True)
        rivals = [label for label in labels if label != best and self._is_rival(label, best, best == by_sex)]
        # With no column for everyone, a part such as the males could pass for the whole.
        total = None if by_sex or is_plain(best) else self._missing_total(labels)
        if total is None:
            return Ranking([best, *rivals, *by_label], is_supported and not rivals)
        is_likely = THROUGH in total or says(vocabulary.NOT_PEOPLE, best)
        return Ranking([total, *by_label] if is_likely else [best, *rivals, total, *by_label], is_settled=False)

    def _missing_total(self, largest_first: list[str]) -> str | None:
        """The sum of two near halves, as males and females are, or of a run of ages, if no column is that sum."""
        labels, largest = list(self.counts), largest_first[:2]
        if len(largest) < 2 or len({frozenset(years_in(label)) for label in labels}) > 1:
            return None
        if self.totals.iloc[0] < 0.45 * self.totals.sum() and all(says(r"\d", label) for label in labels):
            return JOINED.join([labels[0], THROUGH, labels[-1]])
        if _is_half(self.counts[largest[0]], self.counts[largest].sum(axis=1)) and not self._pairs_summing_to(
            largest[0]
        ):
            return JOINED.join(label for label in labels if label in largest)
        return None

    def _residents_first(self, labels: list[str]) -> list[str]:
        """Registered people are no rival to a count of residents."""
        others = [label for label in labels if not says(vocabulary.REGISTERED, label)]
        if len(others) == len(labels):
            return labels
        registered = max(self.totals[label] for label in labels if label not in others)
        for label in others:
            is_everyone = says(vocabulary.RESIDENT, label) or is_plain(label) or self.is_sum_of_sexes(label)
            if is_everyone and not says(vocabulary.NOT_PEOPLE, label) and self.totals[label] * 3 > registered:
                return others
        return labels

    def _pairs_summing_to(self, label: str) -> list[tuple[str, str]]:
        if label not in self.compared:
            return []
        others, whole = self.compared.drop(columns=label), self.compared[label].to_numpy()
        parts, sums = others.to_numpy(), others.sum().to_numpy()
        is_near = np.abs(sums[:, None] + sums - whole.sum()) <= 0.01 * whole.sum()
        return [
            (others.columns[one], others.columns[other])
            for one, other in zip(*np.nonzero(np.triu(is_near, 1)), strict=True)
            if min(sums[one], sums[other]) > 0 and _agree(parts[:, one] + parts[:, other], whole, 0.005)
        ]

    def is_sum_of_sexes(self, label: str) -> bool:
        """Whether two other columns add up to this one, with about half of it in every row."""
        return any(_is_half(self.compared[one], self.compared[label]) for one, _other in self._pairs_summing_to(label))

    def _is_sum_of_run(self, label: str) -> bool:
        """Whether three or more adjacent columns, such as ages, add up to this one."""
        if label not in self.compared:
            return False
        whole = self.compared[label].to_numpy()
        running = np.pad(self.compared.drop(columns=label).to_numpy().cumsum(axis=1), ((0, 0), (1, 0)))
        sums = running.sum(axis=0)
        starts, ends = np.nonzero(np.triu(np.abs(sums - sums[:, None] - whole.sum()) <= 0.01 * whole.sum(), 3))
        return any(
            _agree(running[:, end] - running[:, start], whole, 0.005) for start, end in zip(starts, ends, strict=True)
        )

    def _is_product(self, label: str) -> bool:
        """Whether two other columns, such as an area and a density, multiply to this one."""
        others, whole = (
            self.compared.drop(columns=label, errors="ignore").to_numpy()[:, :20].T,
            self.compared.get(label),
        )
        return whole is not None and any(
            _agree(one * other * scale, whole.to_numpy(), 0.02)
            for number, one in enumerate(others)
            for other in others[:number]
            for scale in (1, 0.01)  # hectares by people per km²
        )

    def _counts_all_others(self, label: str, labels: list[str]) -> bool:
        """Whether the other counts fit within this one, and the table gives a reason to take it for people."""
        values = self.counts[label]
        is_people = says(vocabulary.PEOPLE, f"{label} {self.title}")
        has_decimals = are_fractional(values)
        if not self.needs_no_label or says(vocabulary.NOT_PEOPLE, label if is_people else f"{label} {self.title}"):
            return False
        if has_decimals and not is_people and not has_undeclared_unit(values):
            return False
        if self._is_product(label):
            return True
        if not all(self._fits_within(other, label) for other in labels if not says(vocabulary.NOT_PEOPLE, other)):
            return False
        is_whole = self._pairs_summing_to(label) or self._is_sum_of_run(label)
        return bool(len(labels) == 1 or is_people or is_whole)

    def _fits_within(self, part: str, whole: str) -> bool:
        return bool((self.counts[part] > self.counts[whole]).mean() <= 0.02)

    def _tracks(self, one: str, other: str) -> bool:
        """Whether one column is nearly a fixed multiple of the other, as two counts of the same places are."""
        both = self.counts[[one, other]]
        logs = np.log(both[both.gt(0).all(axis=1)])
        spread_of_ratio, spread = (
            np.ptp(values.quantile([0.25, 0.75])) for values in (logs[one] - logs[other], logs[other])
        )
        return bool(spread_of_ratio <= max(0.05, spread / 2))

    def _is_rival(self, label: str, best: str, has_sexes: bool) -> bool:
        """Whether the column could be the population just as well as the best."""
        if says(vocabulary.NOT_PEOPLE, label) or self.counts[label].equals(self.counts[best]):
            return False
        if years_in(label) and years_in(best) and years_in(label) != years_in(best) and self._tracks(label, best):
            return True
        if self.totals[label] < _TWIN_SHARE * self.totals[best]:
            return False
        if self._fits_within(label, best):
            is_nearly_all = any(label in pair for pair in self._pairs_summing_to(best))
            is_twin = is_nearly_all or (self._tracks(label, best) and is_plain(label) >= is_plain(best))
            return is_twin and not has_sexes
        is_larger = self._fits_within(best, label)
        if is_plain(best) and not is_plain(label) and not is_larger:
            return False
        is_weakly_labelled = not (has_sexes or is_plain(best) or self._is_product(best))
        is_people = says(f"{vocabulary.PEOPLE}|{vocabulary.TOTAL}", label)
        return is_people or self._tracks(label, best) or (is_larger and is_weakly_labelled)


def _label_rank(label: str) -> tuple[bool, ...] | tuple[int, ...]:
    return (
        not says(vocabulary.NOT_PEOPLE, label),
        says(vocabulary.PEOPLE, label),
        says(vocabulary.RESIDENT, label) and is_plain(label),
        max(years_in(label), default=0),
        is_plain(label),
    )


def _is_half(part: pd.Series, whole: pd.Series) -> bool:
    low, high = (part / whole).quantile([0.25, 0.75])
    return bool(0.4 < low <= high < 0.6 and high - low < 0.07)


def _agree(values: NDArray[np.float64], others: NDArray[np.float64], tolerance: float) -> bool:
    """Whether nearly all the rows with people are equal, but for rounding."""
    is_near = np.abs(values - others) <= tolerance * others
    return bool(others.any() and is_near[others > 0].mean() >= 0.8)
