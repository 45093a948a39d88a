"""Rescaling a run to newer totals."""

from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.pages.adjust.canvas import Marks
from dashboard.state import current_visit, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain, table
from dashboard.widgets.inputs import kept
from dashboard.widgets.uploads import choice_name, read_asking, upload
from dashboard.widgets.waiting import busy
from popengine.adjustment import UnplacedRowsError, newer_populations
from popengine.inputs.census import Join, references
from popengine.inputs.files import year_in
from popengine.messages import _
from popengine.runs import Run, status_of
from popengine.workspace import update_run
from popengine.workspace.editing import row_labels, with_answers

UPLOAD = "adjust-totals"
LEAVE_OUT = ""
MOST_DECIDED = 20

Totals = tuple[dict[str, object], pd.DataFrame]
"""The keys with which a file was read, and each unit's population before and after."""


def show(slug: str, run: Run) -> Marks:
    if status_of(run) == "scenario":
        st.info(_("This run is a scenario. Choose the run that it came from, update that, and add residents after."))
        return Marks()
    st.caption(_("Each unit is scaled to its new total, and keeps its pattern. The result is labelled an estimate."))
    if not (path := upload(_("A table of totals, for districts or any other level of the census"), UPLOAD)):
        return Marks()
    year = kept(st.number_input, choice_name(path, "year"))(
        _("Year of these totals"), 1900, 2200, year_in(path.name), step=1
    )
    if (read := read_asking(partial(_read_matching, run, year), path)) is None:
        return Marks()
    answers, units = read
    st.markdown(
        _(
            "The census total goes from **{before}** to **{after}**. Units that change: {changed:,} of {count:,}.",
            before=number(units["before"].sum()),
            after=number(units["after"].sum()),
            changed=(units["before"] != units["after"]).sum(),
            count=len(units),
        )
    )

    def update() -> None:
        session.select(slug, (folder := update_run(session.workspace(), slug, run, path, year, answers)).name)
        if folder.exists():  # or else a job has yet to read it
            current_visit().visitor.remove_uploads(slug, UPLOAD)
        remember("adjust/change", True)

    action(_("Update the grid"), f"adjust-update:{slug}", update, type="primary")
    districts = units.groupby("district", as_index=False, sort=False).sum()
    districts["change"] = (100 * districts["after"] / districts["before"] - 100).round(1)
    titles = [_("Name"), _("Now"), _("In the file"), _("Change, %")]
    table(districts.round({"before": 0, "after": 0}).set_axis(titles, axis=1), height=250)
    return Marks()


def _read_matching(run: Run, year: int | None, path: Path, **answers: object) -> Totals | None:
    """The totals, once the planner has said what to do with each row that matches no unit."""
    keys = with_answers({}, answers)
    with busy(_("Reading the file")):
        read = _read(run, year, path, **keys)
        if isinstance(read, UnplacedRowsError):
            st.warning(plain(read))
            decisions = _decide(read.join, path)
            read = _read(run, year, path, **keys | decisions) if decisions else read
    return None if isinstance(read, UnplacedRowsError) else read


def _decide(join: Join, path: Path) -> dict[str, object] | None:
    rows, places = join.having("unplaced"), join.places.sort_values("unit", key=lambda unit: unit >= 0, kind="stable")
    options = {LEAVE_OUT: _("Leave out")} | dict(zip(places["key"], row_labels(places), strict=True))
    suggested = rows["suggestion"].map(references(places)).map(places["key"])
    chosen = {}
    for row, label in row_labels(rows[:MOST_DECIDED]).items():
        order = list(dict.fromkeys([*suggested[[row]].dropna(), *options]))
        chosen[rows.at[row, "key"]] = kept(st.selectbox, choice_name(path, ("row", row)))(
            plain(f"{label} · {rows.at[row, 'population']:,.0f}"),
            order,
            None,
            options.__getitem__,
            placeholder=_("Choose one"),
        )
    if len(rest := rows["key"][MOST_DECIDED:]):
        label = _("Leave out the other {count:,}", count=len(rest))
        chosen |= dict.fromkeys(rest, LEAVE_OUT if kept(st.checkbox, choice_name(path, "rest"))(label) else None)
    if None in chosen.values():
        return None
    return {
        "matches": {row: [place] for row, place in chosen.items() if place != LEAVE_OUT},
        "leave_out": [row for row, place in chosen.items() if place == LEAVE_OUT],
    }


@st.cache_resource(max_entries=8, show_spinner=False, hash_funcs=session.BY_FOLDER)
def _read(run: Run, year: int | None, path: Path, **answers: object) -> Totals | UnplacedRowsError:
    """The error is cached too, or each decision would wait for the file to be joined again."""
    try:
        return answers, newer_populations(run, path, year, answers)
    except UnplacedRowsError as error:
        return error
