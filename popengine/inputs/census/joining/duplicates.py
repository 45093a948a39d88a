"""Rows, or features with counts, that name the same unit."""

import pandas as pd

from popengine.inputs.census.key_forms import plain_codes
from popengine.inputs.files.tables import folded
from popengine.inputs.questions import Preview, Question, some_of
from popengine.messages import _
from popengine.region import CensusLevel


def identities(frame: pd.DataFrame) -> pd.Series:
    """What makes rows or features one unit: their id, else their parent and name. With neither, each is its own."""
    if frame["id"].ne("").all():
        return plain_codes(frame["id"])
    names = "/" + (frame["parent"] + "/" + frame["name"]).map(folded)
    names = names.where(frame["name"] != "", "#" + frame.index.astype("str"))
    return plain_codes(frame["id"]).where(frame["id"] != "", names)


def first_of(groups: pd.Series) -> pd.Series:
    """For each member of a group, the index of its first."""
    return groups.index.to_series().groupby(groups).transform("first")


def repeated_rows(rows: pd.DataFrame) -> pd.Series:
    """The rows whose unit has several, each with the first of them."""
    identity = identities(rows)
    return first_of(identity[identity.duplicated(keep=False)])


def settle_duplicates(rows: pd.DataFrame, groups: pd.Series, numbers: list[str], level: CensusLevel) -> None:
    """Leave one counted row in each of the groups, as the planner decided. `groups` gives each row's first."""
    if groups.empty or level.duplicates == "separate":
        return
    later = groups.index[groups.index != groups.to_numpy()]
    if level.duplicates is None:
        same = rows.loc[groups.index[groups == groups.iloc[0]]]
        problem = _(
            "Rows {rows} of {file} are all {unit} (repeated units: {count}). Add such rows up, keep the first, "
            "or treat them as separate places?",
            rows=some_of(same.index),
            file=level.counts_file.name,
            unit=f"{same['id'].iloc[0]} {same['name'].iloc[0]}".strip(),
            count=groups.nunique(),
        )
        everyone = rows["population"][rows["status"] == "unplaced"].sum()
        totals = {"add": everyone, "first": everyone - rows.loc[later, "population"].sum(), "separate": everyone}
        raise Question(
            problem, "duplicates", totals, {option: Preview(float(total)) for option, total in totals.items()}
        )
    if level.duplicates == "add":
        sums = rows.loc[groups.index, numbers].groupby(groups).sum(min_count=1)
        rows.loc[sums.index, numbers] = sums
    rows.loc[later, "status"] = "part" if level.duplicates == "add" else "left_out"
