"""Giving each row of a census table its status, and checking the rows against the table's own totals."""

import numpy as np
import pandas as pd

from popengine.inputs.census.joining.duplicates import repeated_rows, settle_duplicates
from popengine.inputs.census.joining.hierarchy import Hierarchy, hierarchy_of
from popengine.inputs.census.joining.matching import Matches, match
from popengine.inputs.census.joining.subtotals import Mask, Positions
from popengine.inputs.census.keys import code_key, name_stem, unique_keys
from popengine.inputs.census.reading.quantities import marks_in
from popengine.inputs.files.tables import folded
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import CensusLevel


def settle_rows(
    rows: pd.DataFrame, places: pd.DataFrame, numbers: list[str], level: CensusLevel, notes: list[str]
) -> tuple[Matches, dict[int, Positions]]:
    """Fill in the rows' `status`, `rows_sum`, `has_gap` and `is_confirmed`. Returns matches and subtotals' members.

    `numbers` are the columns of counts, the population first.
    """
    hierarchy = hierarchy_of(rows, places, level)
    is_dropped = hierarchy.is_subtotal | hierarchy.is_part
    if not level.parent:
        rows["parent"] = hierarchy.headings
        rows["key"] = rows["key"].mask(~is_dropped, unique_keys(rows))
    rows["is_confirmed"] = _confirmed(hierarchy)
    is_nil = rows["population"].isna() & rows["is_confirmed"] & (marks_in(rows["cell"]) != "")
    rows.loc[is_nil, numbers] = 0.0
    rows.loc[is_nil, "status"] = "unplaced"
    rows.loc[hierarchy.is_part, "status"] = "part"
    rows.loc[hierarchy.is_subtotal, "status"] = "subtotal"
    _check_totals(rows, numbers, hierarchy, level.scale_to_totals)
    matches = hierarchy.matches
    is_late = _merge_duplicates(rows, places.drop(index=list(matches.values())), numbers, level) | is_nil
    counted = set(rows.index[rows["status"] == "unplaced"])
    matches = {row: place for row, place in matches.items() if row in counted}
    if is_late.any():
        is_open = (rows["status"] == "unplaced") & ~rows.index.isin(list(matches))
        late = match(rows[is_open], places.drop(index=list(matches.values())))
        matches |= {row: place for row, place in late.items() if is_late[row]}
    notes += _spelling_notes(rows.loc[list(matches)], places.loc[list(matches.values())])
    return matches, hierarchy.members


def _confirmed(hierarchy: Hierarchy) -> Mask:
    """The rows under a total that the counted rows already reach, so that they can hold nobody more."""
    people, is_confirmed = hierarchy.evidence.people, np.zeros(len(hierarchy.is_part), dtype=bool)
    everyone = people[~(hierarchy.is_subtotal | hierarchy.is_part)].sum()
    for row, members in hierarchy.members.items():
        units = hierarchy.units_of(row)
        slack = hierarchy.evidence.slack(people[row], len(units))
        if abs(people[row] - people[units].sum()) <= slack:
            is_confirmed[members] = True
        if abs(people[row] - everyone) <= slack:
            is_confirmed[:] = True
    return is_confirmed


def _check_totals(rows: pd.DataFrame, numbers: list[str], hierarchy: Hierarchy, is_scaled: bool) -> None:
    """Fill in each subtotal's `rows_sum` and `has_gap`, and scale its units to it if the planner wants that."""
    values = rows[numbers].to_numpy(copy=True)
    rows_sum, has_gap = np.full(len(rows), np.nan), np.zeros(len(rows), dtype=bool)
    for row in sorted(hierarchy.members, key=lambda row: len(hierarchy.members[row])):
        units = hierarchy.units_of(row)
        stated, summed = values[row, 0], np.nansum(values[units, 0])
        if not summed:
            continue
        rows_sum[row] = summed
        has_gap[row] = abs(stated - summed) > (0.5 if is_scaled else hierarchy.evidence.slack(stated, len(units)))
        if is_scaled:
            values[units] *= stated / summed
    rows[numbers], rows["rows_sum"], rows["has_gap"] = values, rows_sum, has_gap


def _merge_duplicates(rows: pd.DataFrame, spare: pd.DataFrame, numbers: list[str], level: CensusLevel) -> pd.Series:
    """Settle the repeated rows, and say which now stand for several. Those with no boundary need no question."""
    counted = rows[rows["status"] == "unplaced"]
    groups = repeated_rows(counted)
    if level.duplicates is None and len(groups):
        firsts = counted.loc[groups.unique()]
        names, codes = (set(spare[column].map(form)) - {""} for column, form in (("name", name_stem), ("id", code_key)))
        is_drawn = firsts["name"].map(name_stem).isin(names) | firsts["id"].map(code_key).isin(codes)
        groups = groups[groups.isin([*firsts.index[is_drawn], *match(firsts, spare)])]
    settle_duplicates(rows, groups, numbers, level)
    return rows.index.to_series().isin(groups if level.duplicates != "separate" else [])


def _spelling_notes(rows: pd.DataFrame, places: pd.DataFrame) -> list[str]:
    loose = [
        f"{row.name} = {place.name}"
        for row, place in zip(rows.itertuples(), places.itertuples(), strict=True)
        if not (row.id and place.id) and folded(row.name) != folded(place.name)
    ]
    if not loose:
        return []
    return [_("Names matched despite their spelling ({count}): {pairs}.", count=len(loose), pairs=some_of(loose))]
