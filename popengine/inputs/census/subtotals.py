"""Finding the rows of a census table that are sums of other rows."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.inputs.census.keys import code_stem, name_key

Positions = NDArray[np.intp]

_TOTAL = re.compile(
    r"(?i)^(全[国國省市州县縣区區镇乡]|全香?港|sum|all)(\W.*)?$|[合总總小共][计計]\W*$|\b(sub)?totals?\b"
)


@dataclass(frozen=True)
class Outline:
    """How the rows of a table nest, by their positions."""

    members: dict[int, Positions]
    """The rows that each sum covers, nested sums included."""
    dropped: NDArray[np.bool_]
    """Rows whose people are counted in other rows: sums, and the parts of a row that has a boundary."""
    headings: list[str]
    """The name of the smallest sum that covers each row."""


def outline(
    rows: pd.DataFrame, placed: NDArray[np.bool_], known_parents: set[str], step: float, forced: dict[int, bool]
) -> Outline:
    """Tell sums from units by their arithmetic, codes, names and labels.

    `placed` rows seem to have a boundary; `known_parents` are the name keys of coarser places; `step` is what
    the counts were rounded to; `forced` holds the planner's word on some rows.
    """
    people = rows["population"].to_numpy()
    labels = rows["name"].where(rows["name"] != "", rows["id"])
    is_total = np.array([bool(_TOTAL.search(label)) for label in labels], dtype=bool) & ~placed
    members = _by_order(people, placed, is_total, step)
    dropped = is_total.copy()
    dropped[list(members)] = True
    for row, group in sorted(_by_structure(rows, known_parents), key=lambda found: len(found[1])):
        is_free = row not in members and not (placed[row] and placed[group].any())
        if is_free and _could_be_sum(people[row], people[group[~dropped[group]]], placed[row]):
            members[row], dropped[row] = group, True
    for row in [int(row) for row in np.argsort(-people)[:3] if not placed[row] and row not in members]:
        rest = people[~dropped].sum() - people[row] * ~dropped[row]  # a grand total may stand anywhere
        is_exact = len(people) > 3 and abs(people[row] - rest) <= tolerance(step, len(people))
        is_near = (is_total[row] or not labels.iloc[row]) and people[row] >= 0.9 * rest > 0
        if is_exact or is_near or (is_total[row] and is_total.sum() == 1):
            members[row], dropped[row] = np.delete(np.arange(len(people)), row), True
    is_part = labels.str.match("其中|[Oo]f which").to_numpy() & ~placed
    for row in [row for row in members if placed[row] or forced.get(row) is False]:
        group, dropped[row] = members.pop(row), False
        is_part[group] |= placed[row] and row not in forced
    members = {row: group for row, group in members.items() if not is_part[row]}
    dropped |= is_part
    dropped[list(forced)] = list(forced.values())
    headings = np.full(len(rows), "", dtype=object)
    for row in sorted((row for row in members if not is_total[row]), key=lambda row: -len(members[row])):
        headings[members[row]] = rows["name"].iloc[row]
    return Outline(members, dropped, list(headings))


def _could_be_sum(total: float, parts: NDArray[np.float64], has_boundary: bool) -> bool:
    """Whether a row that looks like the parent of others is near enough to their sum. Some may be missing."""
    ratio = total / parts.sum() if parts.any() else 0
    return ratio == 1 if len(parts) == 1 else 0.8 <= ratio <= (1.25 if has_boundary else np.inf)


def tolerance(step: float, rows: int) -> float:
    """How far a total may be from the sum of so many rows, all rounded to `step`."""
    return 1e-3 + step * rows**0.5


def _by_order(
    people: NDArray[np.float64], placed: NDArray[np.bool_], is_total: NDArray[np.bool_], step: float
) -> dict[int, Positions]:
    """Rows that equal the sum of the rows just below, or just above, them.

    One such row may be a coincidence, so they count only where they account for nearly the whole table.
    """
    best: dict[int, Positions] = {}
    for order in (np.arange(len(people))[::-1], np.arange(len(people))):
        starts, roots = _running_sums(people[order], placed[order], step)
        sums = [root for root in roots if root in starts and root - starts[root] > 1]
        loose = sum(root not in starts and not is_total[order[root]] for root in roots)
        trusted = sums and (not loose or (len(sums) >= 3 and loose <= 0.2 * len(people)))
        if trusted and len(starts) > len(best):
            chance = {root for root in roots if loose and root not in sums}
            best = {int(order[end]): order[start:end] for end, start in starts.items() if end not in chance}
    return best


def _running_sums(
    people: NDArray[np.float64], placed: NDArray[np.bool_], step: float
) -> tuple[dict[int, int], list[int]]:
    """For each row that sums the rows before it, where those start; and the rows that no sum covers."""
    starts: dict[int, int] = {}
    roots: list[int] = []
    running = [0.0]
    placed_before = np.concatenate([[0], placed.cumsum()])
    for row, count in enumerate(people):
        after = min(bisect_left(running, running[-1] - count - 1e-3), len(roots) - 1)
        first = min((max(after - 1, 0), max(after, 0)), key=lambda at: abs(running[-1] - running[at] - count))
        if roots and count and abs(running[-1] - running[first] - count) <= tolerance(step, len(roots) - first):
            start = starts.get(roots[first], roots[first])
            if not placed[row] or placed_before[row] == placed_before[start]:
                starts[row] = start
                del roots[first:], running[first + 1 :]
        roots.append(row)
        running.append(running[-1] + count)
    return starts, roots


def _by_structure(rows: pd.DataFrame, known_parents: set[str]) -> Iterator[tuple[int, Positions]]:
    """Rows whose code starts other codes, or which others name as their parent, each with those others."""
    codes = rows["id"].to_numpy(dtype=str)
    order = codes.argsort()
    stems = np.array([code_stem(code) for code in codes])
    lows, highs = (codes[order].searchsorted(bound) for bound in (stems, np.char.add(stems, "\uffff")))
    for row in np.flatnonzero((highs - lows > 1) & (np.char.str_len(stems) > 1) & (np.char.str_len(codes) > 1)):
        group = order[lows[row] : highs[row]]
        yield int(row), group[(stems[group] != stems[row]) & (np.char.str_len(codes[group]) > len(stems[row]) + 1)]
    names = rows["name"].map(name_key).to_numpy()
    children = rows.groupby(rows["parent"].map(name_key).to_numpy()).indices
    for row in np.flatnonzero([bool(name) and name in children for name in names]):
        group = children[names[row]]
        yield int(row), group[group != row]
    heads = [] if any(children) else [row for row, name in enumerate(names) if name in known_parents]
    for head, end in pairwise([*heads, len(rows)]):
        yield head, np.arange(head + 1, end)
