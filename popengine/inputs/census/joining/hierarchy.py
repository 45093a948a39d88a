"""Which rows of a table are units, and which are counted in other rows: subtotals above them, or parts within them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.inputs.census.joining.matching import Matches, match
from popengine.inputs.census.joining.subtotals import (
    Evidence,
    Mask,
    Positions,
    find_subtotals,
    is_total_label,
    rounding_step,
)
from popengine.inputs.census.joining.suggestions import resembling
from popengine.inputs.census.keys import name_key, references
from popengine.region import CensusLevel

_MOST_LISTINGS = 5


@dataclass(frozen=True)
class Hierarchy:
    """How the rows of a table nest, by position."""

    evidence: Evidence
    members: dict[int, Positions]
    """The rows that each subtotal covers."""
    is_subtotal: Mask
    is_part: Mask
    """Its people are within a row that is a unit."""
    headings: list[str]
    """The name of the smallest subtotal that covers each row."""
    matches: Matches
    """By index, not position."""

    def units_of(self, subtotal: int) -> Positions:
        members = self.members[subtotal]
        return members[~(self.is_subtotal | self.is_part)[members]]


def hierarchy_of(rows: pd.DataFrame, places: pd.DataFrame, level: CensusLevel) -> Hierarchy:
    """Find the subtotals, and then match the boundaries to the rows of the depth that they were drawn at."""
    position_of = {key: rows.index.get_loc(row) for key, row in references(rows).items()}

    def mask_of(keys: list[str]) -> Mask:
        return np.isin(np.arange(len(rows)), [position_of[key] for key in keys if key in position_of])

    is_decided = mask_of([key for key, targets in level.matches.items() if targets])
    never, always = (mask_of([key for key, is_sum in level.subtotals.items() if is_sum == side]) for side in (0, 1))
    has_count = rows["population"].notna().to_numpy()
    matches = match(rows[has_count & ~always], places)
    is_placed = rows.index.isin(list(matches)) | is_decided
    people = rows["population"].fillna(0).to_numpy()
    is_part = _of_which(rows["name"], people) & ~is_placed & ~never
    evidence = Evidence(
        people=np.where(is_part | always, 0, people),
        is_placed=is_placed,
        resembles=rows.index.isin(resembling(rows[~is_placed], places.drop(index=list(matches.values())))),
        is_total=is_total_label(rows["name"].mask(rows["name"] == "", rows["id"])) & ~is_placed,
        step=rounding_step(people),
    )
    members = find_subtotals(rows, evidence, set(places["parent"].map(name_key)) - {""}, never)
    headings = _headings(rows["name"], members, evidence.is_total)
    heights = _heights(members, len(rows))
    drawn_height = Counter(heights[is_placed].tolist() or [0]).most_common(1)[0][0]
    if members:
        named = rows if level.parent else rows.assign(parent=headings)
        matches = _matched_by_height(named, places, members, heights == drawn_height, has_count & ~always, is_decided)
        is_placed = rows.index.isin(list(matches)) | is_decided
    is_subtotal = always.copy()
    for row in sorted(members, key=lambda row: -len(members[row])):
        is_drawn = (is_placed[row] or heights[row] == drawn_height) and not is_placed[members[row]].any()
        if is_drawn or is_part[row]:
            is_part[members.pop(row)] = True
        else:
            is_subtotal[row] = True
    is_part &= ~never & ~always
    is_unit = (is_placed | mask_of(list(level.leave_out))) & ~is_subtotal & ~is_part
    is_left = ~is_unit & ~is_subtotal & ~is_part & ~never & (evidence.people > 0)
    is_relisted = _second_listing(evidence, is_unit, is_left) | _summed_elsewhere(evidence, members, is_unit, is_left)
    is_subtotal |= is_relisted
    if (total := int(people.argmax())) in members and is_relisted[members[total]].any():
        members[total] = np.delete(np.arange(len(rows)), total)
    dropped = set(rows.index[is_subtotal | is_part])
    matches = {row: place for row, place in matches.items() if row not in dropped}
    return Hierarchy(evidence, members, is_subtotal, is_part, headings, matches)


def _of_which(names: pd.Series, people: NDArray[np.float64]) -> Mask:
    """Rows that declare themselves a part of the row above, and are no larger."""
    return names.str.match("其中|[Oo]f which").to_numpy() & (people <= np.append(0, people[:-1]))


def _headings(names: pd.Series, members: dict[int, Positions], is_total: Mask) -> list[str]:
    headings = np.full(len(names), "", dtype=object)
    for row in sorted((row for row in members if not is_total[row]), key=lambda row: -len(members[row])):
        headings[members[row]] = names.iloc[row]
    return list(headings)


def _heights(members: dict[int, Positions], size: int) -> Positions:
    """0 for a row that sums nothing, and one more than its highest member for a subtotal."""
    heights = np.zeros(size, dtype=np.intp)
    for row in sorted(members, key=lambda row: len(members[row])):
        heights[row] = heights[members[row]].max() + 1
    return heights


def _matched_by_height(
    rows: pd.DataFrame,
    places: pd.DataFrame,
    members: dict[int, Positions],
    is_first: Mask,
    is_wanted: Mask,
    is_decided: Mask,
) -> Matches:
    """Match the rows `is_first`, and then the others, unless they hold or lie in a matched row.

    So a village gets its boundary, and not the town of the same name.
    """
    matches = match(rows[is_first & is_wanted], places)
    is_placed = rows.index.isin(list(matches)) | is_decided
    is_free = is_wanted & ~is_first
    for row, group in members.items():
        is_free[row] &= not is_placed[group].any()
        is_free[group] &= not is_placed[row]
    is_free |= is_first & is_wanted & ~is_placed  # they stay as rivals, or a doubtful name would now seem unique
    later = match(rows[is_free], places.drop(index=list(matches.values())))
    firsts = set(rows.index[is_first])
    return matches | {row: place for row, place in later.items() if row not in firsts}


def _second_listing(evidence: Evidence, is_unit: Mask, is_left: Mask) -> Mask:
    """The rows left over, if they count everyone over again: as urban and rural people, say, or by region."""
    everyone, left = evidence.people[is_unit].sum(), evidence.people[is_left].sum()
    listings = round(left / everyone) if (is_unit | is_left).sum() > 4 and everyone else 0
    is_exact = abs(left - listings * everyone) <= evidence.slack(left, listings**2 * len(is_unit))
    return is_left & (1 <= listings <= _MOST_LISTINGS and is_exact and not evidence.resembles[is_left].all())


def _summed_elsewhere(evidence: Evidence, members: dict[int, Positions], is_unit: Mask, is_left: Mask) -> Mask:
    """Rows under the largest total, if the units already reach it. They are subtotals apart from their rows."""
    people, is_apart = evidence.people, np.zeros_like(is_left)
    total = int(people.argmax())
    if total not in members:
        return is_apart
    is_apart[members[total]] = is_left[members[total]]
    for is_misspelt in (np.zeros_like(is_left), is_left & evidence.resembles):
        is_counted = is_unit | is_misspelt
        if abs(people[total] - people[is_counted].sum()) <= evidence.slack(people[total], int(is_counted.sum())):
            return is_apart & ~is_misspelt
    return np.zeros_like(is_left)
