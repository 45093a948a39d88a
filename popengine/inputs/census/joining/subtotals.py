"""Finding the rows of a census table that are sums of other rows.

Only arithmetic makes a row a subtotal. Codes, parents and labels say which rows it might sum, and the better that
evidence, the further its figure may be from their sum.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.inputs.census.keys import code_stem, name_key

Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]
Band = tuple[float, float]
"""The least and the most that a subtotal may be, as a multiple of the sum of its rows."""

_TOTAL = re.compile(
    r"(?i)^(全[国國省市州县縣区區镇乡]|全香?港|sum|all)(\W.*)?$|[合总總小共][计計]\W*$|\b(sub)?totals?\b"
)
_CODED: Band = (0.8, np.inf)  # some of its rows may be missing
_NAMED: Band = (0.8, 1.25)
_LABELLED: Band = (0.98, 1.25)
_CLOSE: Band = (0.95, 1.05)
_PERTURBED: Band = (0.995, 1.005)  # some offices add noise to every figure
_EXACT: Band = (1, 1)
_SURE_ODDS = 200
_UNLIKELY_TWIN = 100
"""Neighbouring rows this large are equal because one is all of the other, not by chance."""


@dataclass(frozen=True)
class Evidence:
    """What is known of each row, by position."""

    people: NDArray[np.float64]
    """0 where there is no count."""
    is_placed: Mask
    """The row seems to have a boundary."""
    resembles: Mask
    """Its name is like that of a boundary with no row, so it may be a misspelt unit."""
    is_total: Mask
    """It is labelled as a total, or not labelled at all."""
    step: float
    """What the counts were rounded to."""

    def slack(self, total: float, rows: int) -> float:
        """How far rounding can take a total from the sum of so many rows."""
        return 1e-3 + min(self.step * rows**0.5, 0.005 * total)


def is_total_label(labels: pd.Series) -> Mask:
    return np.array([not label or bool(_TOTAL.search(label)) for label in labels], dtype=bool)


def rounding_step(people: NDArray[np.float64]) -> float:
    """The largest power of ten that all the counts are multiples of, or 0 for exact counts."""
    return next((step for step in (1e5, 1e4, 1e3, 100.0, 10.0) if not (people % step).any()), 0.0)


def find_subtotals(
    rows: pd.DataFrame, evidence: Evidence, drawn_parents: set[str], never: Mask
) -> dict[int, Positions]:
    """The rows that each subtotal covers, nested subtotals included.

    `drawn_parents` are the name keys of the boundaries' parents, and `never` the rows that the planner says are units.
    """
    sums = _Sums(evidence, never)
    for row, members in sorted(_by_order(evidence).items(), key=lambda found: len(found[1])):
        sums.add(row, members)
    sums.add_structural([*_by_code(rows["id"]), *_by_parent(rows, drawn_parents)])
    is_unplaced = ~evidence.is_placed
    sums.add_pattern(evidence.is_placed)
    sums.add_pattern(is_unplaced & ~evidence.resembles)
    sums.add_labelled(is_unplaced & evidence.is_total)
    sums.add_grand_total()
    return sums.with_nested_members()


@dataclass(frozen=True)
class _Proposal:
    """Rows that the codes or names put under a row."""

    row: int
    members: Positions
    band: Band
    parent: str = ""
    """The name that put them there. Only one row of that name can be their sum."""


class _Sums:
    """The subtotals found so far."""

    def __init__(self, evidence: Evidence, never: Mask) -> None:
        self.evidence, self.never = evidence, never
        self.members: dict[int, Positions] = {}
        self.counted = evidence.people.copy()
        """The people of the rows that are not subtotals."""
        self.gaps = np.zeros(len(self.counted))
        """What each subtotal has more than its rows. A higher total may be of the subtotals, as they are stated."""

    def add(self, row: int, members: Positions) -> None:
        if not self.never[row]:
            self.members[row], self.counted[row] = members, 0
            self.gaps[row] = self.evidence.people[row] - self.counted[members].sum() - self.gaps[members].sum()

    def remove(self, row: int) -> None:
        self.members.pop(row, None)
        self.counted[row], self.gaps[row] = self.evidence.people[row], 0

    def fits(self, row: int, members: Positions, band: Band) -> bool:
        stated, summed = self.evidence.people[row], self.counted[members].sum()
        if not (stated and summed):
            return False
        parts = int(np.count_nonzero(self.counted[members]))
        difference = min(abs(stated - summed), abs(stated - summed - self.gaps[members].sum()))
        is_exact = difference <= self.evidence.slack(stated, parts)
        return bool(is_exact or (parts > 1 and band[0] <= stated / summed <= band[1]))

    def is_covered(self) -> Mask:
        """The rows that a sum of several needs as they are. One that another row only repeats may yet be a sum."""
        is_covered = np.zeros(len(self.counted), dtype=bool)
        for members in self.members.values():
            is_covered[members] |= np.count_nonzero(self.evidence.people[members]) > 1
        return is_covered

    def add_structural(self, proposals: list[_Proposal]) -> None:
        """Exact sums first. A row that one of them needs as a unit cannot then pass for a subtotal with a gap."""
        self._add_fitting([replace(proposal, band=_EXACT) for proposal in proposals])
        parents = {proposal.parent for proposal in proposals} - {""}
        exact = {proposal.parent for proposal in proposals if proposal.row in self.members} - {""}
        # Where most rows that bear a parent's name are its exact sum, the others are subtotals with a gap.
        is_convention = len(exact) * 2 >= max(4, len(parents))
        is_placed, is_covered, near = self.evidence.is_placed, self.is_covered(), []
        for proposal in proposals:
            is_unit = is_covered[proposal.row] or (is_placed[proposal.row] and is_placed[proposal.members].any())
            is_doubtful = proposal.parent and (proposal.parent in exact or self.evidence.resembles[proposal.row])
            if not (is_unit or is_doubtful):
                near.append(replace(proposal, band=_NAMED) if proposal.parent and is_convention else proposal)
        self._add_fitting(near)

    def _add_fitting(self, proposals: list[_Proposal]) -> None:
        """The smallest groups first. Of namesakes, only the one that is nearest to its rows' sum is a subtotal."""
        is_placed = self.evidence.is_placed
        settled = {proposal.parent for proposal in proposals if proposal.row in self.members}

        def order(proposal: _Proposal) -> tuple[int, float]:
            return len(proposal.members), abs(self.counted[proposal.row] - self.counted[proposal.members].sum())

        for proposal in sorted(proposals, key=order):
            row, members = proposal.row, proposal.members
            is_twin = is_placed[row] and is_placed[members].any() and np.count_nonzero(self.counted[members]) < 2
            is_settled = row in self.members or (proposal.parent and proposal.parent in settled)
            if not (is_twin or is_settled) and self.fits(row, members, proposal.band):
                self.add(row, members)
                settled.add(proposal.parent)

    def add_pattern(self, is_head: Mask) -> None:
        """Rows that are very near the sum of the rows below them, or above, if that is the way of the table."""
        proven = sum(bool(is_head[row]) and len(members) > 1 for row, members in self.members.items())
        heads = np.flatnonzero(is_head & (self.counted > 0) & ~self.is_covered())
        for direction in (1, -1):
            found = self._add_blocks(heads, is_head, _PERTURBED, direction)
            if found and proven + len(found) >= max(2, (proven + len(heads)) / 2):
                return
            for row in found:
                self.remove(row)

    def add_labelled(self, is_head: Mask) -> None:
        """Rows labelled as totals that are near the sum of the rows up to the next such row."""
        heads = np.flatnonzero(is_head)
        if len(heads) > 1:
            for direction in (1, -1) if heads[0] <= len(is_head) - 1 - heads[-1] else (-1, 1):
                self._add_blocks(heads[self.counted[heads] > 0], is_head, _LABELLED, direction)

    def _add_blocks(self, heads: Positions, is_head: Mask, band: Band, direction: int) -> list[int]:
        """Make subtotals of the heads that fit a block of rows which starts beside them and ends at another head."""
        order = np.arange(len(is_head))[::direction]
        ends = np.append(np.flatnonzero(is_head[order]), len(order))
        running, found = np.concatenate([[0], self.counted[order].cumsum()]), []
        for row in heads[np.argsort(self.counted[heads], kind="stable")].tolist():
            start, stated = order[row] + 1, self.counted[row]
            first = int(np.searchsorted(ends, start))
            beyond = np.searchsorted(ends, np.searchsorted(running, running[start] + stated))
            # A row with a boundary can only sum rows without one.
            near = [first] if self.evidence.is_placed[row] else np.clip([beyond - 1, beyond], first, len(ends) - 1)
            end = min(ends[near], key=lambda end: abs(running[end] - running[start] - stated))
            is_near = band[0] * 0.99 <= stated / max(running[end] - running[start], 1e-9) <= band[1] * 1.01
            if is_near and end - start > 1 and not self.never[row] and self.fits(row, order[start:end], band):
                self.add(row, order[start:end])
                running[start:] -= stated
                found.append(row)
        return found

    def with_nested_members(self) -> dict[int, Positions]:
        """The subtotals, where a row that repeats another also covers the rows that this was later found to sum."""
        members = dict(self.members)
        for row in sorted(members, key=lambda row: len(members[row])):
            if len(members[row]) == 1 and (twin := int(members[row][0])) in members and row not in members[twin]:
                members[row] = np.append(members[twin], twin)
        return members

    def add_grand_total(self) -> None:
        """It may stand anywhere, and a table may be an extract that keeps the totals of larger areas."""
        evidence = self.evidence
        is_free = ~self.is_covered()
        largest = [
            row for row in np.argsort(-self.counted, kind="stable")[:3].tolist() if is_free[row] and self.counted[row]
        ]
        is_labelled = evidence.is_total & ~evidence.is_placed
        for rank, row in reversed(list(enumerate(largest))):
            is_above = is_labelled & (evidence.people > evidence.people[row])
            is_above[[other for other in largest[:rank] if not evidence.is_placed[other]]] = True
            is_above[[other for other, members in self.members.items() if row in members]] = True
            others = np.flatnonzero((np.arange(len(is_above)) != row) & ~is_above)
            placed = others[evidence.is_placed[others]]
            if len(placed) > 2 and not evidence.is_placed[row] and self.fits(row, placed, _EXACT):
                self.add(row, others if self.fits(row, others, _EXACT) else placed)
                continue
            if is_labelled[row]:
                band = (_LABELLED[0], np.inf)
            elif len(others) > 2 and not evidence.is_placed[row]:
                band = _EXACT if evidence.resembles[row] else _PERTURBED
            else:
                continue
            if self.fits(row, others, band):
                self.add(row, others)


def _by_order(evidence: Evidence) -> dict[int, Positions]:
    """Rows that equal the sum of the rows just below, or just above, them."""
    best: dict[int, Positions] = {}
    positions = np.arange(len(evidence.people))
    for spares_placed, order in product((True, False), (positions[::-1], positions)):
        starts, roots = _running_sums(evidence, order, spares_placed)
        sums = {int(order[end]): order[start:end] for end, start in starts.items()}
        trusted, is_complete = _trusted(evidence, sums, order[roots].tolist())
        if is_complete and (spares_placed or len(trusted) > 1):
            return max(best, trusted, key=len)
        best = max(best, (trusted if spares_placed else {}) | _beyond_chance(evidence, sums), key=len)
    return best


def _beyond_chance(evidence: Evidence, sums: dict[int, Positions]) -> dict[int, Positions]:
    """Sums of rows so large that no row of such a table would hit one by chance, and the sums within those."""
    proven: dict[int, Positions] = {}
    for row, members in sums.items():
        parts = int(np.count_nonzero(evidence.people[members]))
        odds = evidence.people[row] / parts / (1 + 2 * evidence.slack(evidence.people[row], parts))
        if parts > 1 and odds > _SURE_ODDS * len(evidence.people):
            proven |= {member: sums[member] for member in [row, *members.tolist()] if member in sums}
    return proven


def _trusted(evidence: Evidence, sums: dict[int, Positions], roots: list[int]) -> tuple[dict[int, Positions], bool]:
    """The sums that are no coincidence, and whether they account for every row. `roots` are the rows in no sum.

    One sum may be chance, so they count only where they account for nearly the whole table.
    """
    several = {row for row, members in sums.items() if np.count_nonzero(evidence.people[members]) > 1}
    twins = {row for row in sums if len(several) >= 3 and evidence.people[row] >= _UNLIKELY_TWIN}
    unproven = {row for row in roots if row not in several and row not in twins}
    loose = [row for row in unproven if evidence.people[row] and not evidence.is_total[row]]
    if not several or (loose and (len(several) < 3 or len(loose) > 0.2 * len(evidence.people))):
        return {}, False
    if loose or len(several) == 1:  # a misspelt unit may equal its neighbours
        unproven |= {
            row for row in roots if row in sums and evidence.resembles[row] and evidence.is_placed[sums[row]].any()
        }
    return {row: members for row, members in sums.items() if row not in unproven}, not loose


def _running_sums(evidence: Evidence, order: Positions, spares_placed: bool) -> tuple[dict[int, int], list[int]]:
    """For each row that sums the rows before it, where those start; and the rows that no sum covers.

    With `spares_placed`, a row that has a boundary is never the sum of others that have one.
    """
    starts: dict[int, int] = {}
    roots: list[int] = []
    running = [0.0]
    is_placed = (evidence.is_placed[order] & spares_placed).tolist()
    placed_before = np.concatenate([[0], np.cumsum(is_placed)]).tolist()
    for row, count in enumerate(evidence.people[order].tolist()):
        target = running[-1] - count
        first = min(bisect_left(running, target - 1e-3), len(roots) - 1)
        if first > 0 and target - running[first - 1] < running[first] - target:
            first -= 1
        while first + 1 < len(roots) and running[first + 1] == running[first]:  # rows with nobody may be of either sum
            first += 1
        if roots and count and abs(running[first] - target) <= evidence.slack(count, len(roots) - first):
            start = starts.get(roots[first], roots[first])
            if not is_placed[row] or placed_before[row] == placed_before[start]:
                starts[row] = start
                del roots[first:], running[first + 1 :]
        roots.append(row)
        running.append(running[-1] + count)
    return starts, roots


def _by_code(ids: pd.Series) -> Iterator[_Proposal]:
    """Rows whose code starts other codes. With one digit more, as 11 and 110 have, that may be chance."""
    codes = ids.to_numpy(dtype=str)
    order = codes.argsort()
    stems = np.array([code_stem(code) for code in codes])
    lengths, stem_lengths = np.char.str_len(codes), np.char.str_len(stems)
    lows, highs = (codes[order].searchsorted(bound) for bound in (stems, np.char.add(stems, "\uffff")))
    for row in np.flatnonzero((highs - lows > 1) & (stem_lengths > 1)).tolist():
        group = order[lows[row] : highs[row]]
        group = group[(stems[group] != stems[row]) | (lengths[group] > lengths[row])]
        longer = group[lengths[group] > stem_lengths[row] + 1]
        yield _Proposal(row, longer, _CODED)
        if len(longer) < len(group):
            yield _Proposal(row, group, _EXACT if codes[row].isdigit() else _NAMED)


def _by_parent(rows: pd.DataFrame, drawn_parents: set[str]) -> Iterator[_Proposal]:
    """Rows that others name as their parent, or that are named like a parent of the boundaries and head a block."""
    names = rows["name"].map(name_key).tolist()
    children = rows.groupby(rows["parent"].map(name_key).to_numpy()).indices
    for row, name in enumerate(names):
        if name and name in children:
            yield _Proposal(row, children[name][children[name] != row], _CLOSE, name)
    heads = [] if any(children) else [row for row, name in enumerate(names) if name in drawn_parents]
    for head, end in pairwise([*heads, len(rows)]):
        yield _Proposal(head, np.arange(head + 1, end), _NAMED, names[head])
