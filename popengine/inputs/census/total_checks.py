"""Checking a table's rows against its own totals."""

import numpy as np
import pandas as pd

from popengine.inputs.census.keys import name_key, references, unique_keys
from popengine.inputs.census.matching import match
from popengine.inputs.census.rows import rounding_step
from popengine.inputs.census.subtotals import outline, tolerance
from popengine.messages import _
from popengine.region import CensusLevel


def with_subtotals(
    rows: pd.DataFrame, places: pd.DataFrame, numbers: list[str], level: CensusLevel, notes: list[str]
) -> pd.DataFrame:
    """The rows with their subtotals marked and checked, and with parents from the subtotals where there are none."""
    counted = rows[rows["status"] == "unplaced"].copy()
    placed = counted.index.isin(list(match(counted, places)))
    index_of = references(counted)
    forced = {
        counted.index.get_loc(index_of[key]): is_sum for key, is_sum in level.subtotals.items() if key in index_of
    }
    step = rounding_step(counted["population"], level.unit or 1)
    nesting = outline(counted, placed, set(places["parent"].map(name_key)) - {""}, step, forced)
    values, rows_sum = counted[numbers].to_numpy(copy=True), np.full(len(counted), np.nan)
    for row, group in sorted(nesting.members.items(), key=lambda found: len(found[1])):
        leaves = group[~nesting.dropped[group]]
        stated, rows_sum[row] = values[row, 0], values[leaves, 0].sum()
        if abs(stated - rows_sum[row]) > tolerance(step, len(leaves)) or level.scale_to_totals:
            name = counted["name"].iloc[row] or _("The total")
            notes += gap_note(name, stated, rows_sum[row], level.scale_to_totals)
        if level.scale_to_totals and rows_sum[row]:
            values[leaves] *= stated / rows_sum[row]
    counted[numbers], counted["rows_sum"] = values, rows_sum
    counted.loc[nesting.dropped, "status"] = "subtotal"
    if not level.parent:
        counted["parent"] = nesting.headings
        counted["key"] = counted["key"].mask(~nesting.dropped, unique_keys(counted))
    return pd.concat([counted, rows.drop(index=counted.index)]).sort_index()


def has_exact_total(rows: pd.DataFrame, level: CensusLevel) -> bool:
    """Whether the table has a grand total that its units, before any scaling, add up to."""
    units = rows["population"][rows["status"] != "subtotal"].dropna()
    slack = tolerance(rounding_step(units, level.unit or 1), len(units))
    totals = rows["rows_sum"][(rows["rows_sum"] - rows["population"]).abs() <= slack]
    return bool(np.isclose(totals, units.sum(), rtol=1e-12).any())


def gap_note(name: str, stated: float, summed: float, scaled: bool) -> list[str]:
    """A sentence on parts that do not sum to their total; none if they do."""
    if abs(stated - summed) < 0.5:
        return []
    figures = {"name": name, "stated": f"{stated:,.0f}", "summed": f"{summed:,.0f}"}
    if scaled and summed:
        return [_("The units of {name} were scaled from {summed} people to its total of {stated}.", **figures)]
    gap = f"{summed - stated:+,.0f}"
    return [_("{name} is given as {stated} people, but its units sum to {summed} ({gap}).", gap=gap, **figures)]
