"""Rescaling a run to newer totals."""

from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.pages.adjust.canvas import Marks
from dashboard.state import current_visit, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, table
from dashboard.widgets.inputs import kept
from dashboard.widgets.uploads import choice_name, read_asking, upload
from popengine.adjustment import newer_populations
from popengine.inputs.files import year_in
from popengine.messages import _
from popengine.runs import Run, status_of
from popengine.workspace import update_run

UPLOAD = "adjust-totals"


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
    if (read := read_asking(partial(_read, run, year), path)) is None:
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
        session.select(slug, update_run(session.workspace(), slug, run, path, year, answers).folder.name)
        current_visit().visitor.remove_uploads(slug, UPLOAD)
        remember("adjust/change", True)

    action(_("Update the grid"), f"adjust-update:{slug}", update, type="primary")
    districts = units.groupby("district", as_index=False, sort=False).sum()
    districts["change"] = (100 * districts["after"] / districts["before"] - 100).round(1)
    titles = [_("Name"), _("Now"), _("In the file"), _("Change, %")]
    table(districts.round({"before": 0, "after": 0}).set_axis(titles, axis=1), height=250)
    return Marks()


@st.cache_data(max_entries=8, show_spinner=False, hash_funcs=session.BY_FOLDER)
def _read(run: Run, year: int | None, path: Path, **answers: object) -> tuple[dict[str, object], pd.DataFrame]:
    return answers, newer_populations(run, path, year, answers)
