"""The account of a census level: what became of every row, and where rows miss their totals."""

from dataclasses import dataclass

import pandas as pd

from popengine.inputs.questions import some_of
from popengine.messages import N_, _

STATUSES = {
    "unplaced": N_("No boundary"),
    "no_count": N_("No count"),
    "matched": N_("Placed"),
    "part": N_("Counted within a placed row"),
    "subtotal": N_("Subtotal"),
    "outside": N_("Outside the chosen area"),
    "left_out": N_("Left out"),
    "empty": N_("No people and no boundary"),
    "other_rows": N_("Other years or groups"),
}
_MOST_GAPS = 8


@dataclass(frozen=True)
class Entry:
    """The rows of a file that have one status."""

    file: str
    status: str
    rows: int
    people: float
    """NaN for rows that have no count, or whose counts overlap, as subtotals of several levels do."""

    @property
    def label(self) -> str:
        return _(STATUSES[self.status])


@dataclass(frozen=True)
class Gap:
    """A total that differs from the sum of its units."""

    name: str
    stated: float
    summed: float
    is_scaled: bool


def ledger_of(statuses: pd.Series, counted: pd.Series, other_rows: int, file: str) -> tuple[Entry, ...]:
    """An entry for each status that some row has. `counted` has the people of the rows that no other row counts."""
    sizes = statuses.value_counts().to_dict() | {"other_rows": other_rows}
    people = counted.groupby(statuses).sum(min_count=1)
    return tuple(
        Entry(file, status, int(sizes[status]), float(people.get(status, "nan")))
        for status in STATUSES
        if sizes.get(status)
    )


def gap_notes(gaps: list[Gap]) -> list[str]:
    """A sentence on each of the largest gaps, and one on the rest."""
    gaps = sorted(gaps, key=lambda gap: abs(gap.stated - gap.summed), reverse=True)
    notes = []
    for gap in gaps[:_MOST_GAPS]:
        figures = {"name": gap.name, "stated": f"{gap.stated:,.0f}", "summed": f"{gap.summed:,.0f}"}
        if gap.is_scaled:
            notes.append(_("The units of {name} were scaled from {summed} people to its total of {stated}.", **figures))
        else:
            difference = f"{gap.summed - gap.stated:+,.0f}"
            notes.append(
                _(
                    "{name} is given as {stated} people, but its units sum to {summed} ({gap}).",
                    gap=difference,
                    **figures,
                )
            )
    if rest := [gap.name for gap in gaps[_MOST_GAPS:]]:
        notes.append(_("Other totals with smaller gaps ({count}): {names}.", count=len(rest), names=some_of(rest)))
    return notes
