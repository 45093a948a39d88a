"""The Adjust page: correct sites, add residents or give newer totals, and see what changed."""

import streamlit as st

from dashboard import session
from dashboard.pages.adjust import canvas, later_year, site_form, site_list, where_to_check
from dashboard.widgets import job_panel
from dashboard.widgets.display import heading, problem
from dashboard.widgets.inputs import kept
from popengine.errors import PopEngineError
from popengine.messages import N_, _
from popengine.runs import Run

TASKS = {
    N_("Correct a site"): site_form.show_correcting,
    N_("Where to check"): where_to_check.show,
    N_("Newer totals"): later_year.show,
    N_("Add residents"): site_form.show_adding,
}


def show() -> None:
    heading(_("Adjust"), _("Put in what you know. The map changes at once, with no new training."))
    slug, run = session.need_slug(), session.need_run()
    task = kept(st.segmented_control, "adjust/task")(
        _("Task"), list(TASKS), default=next(iter(TASKS)), format_func=_, required=True, label_visibility="collapsed"
    )
    panel, map_side = st.columns([2, 3], gap="medium")
    with panel:
        job_panel.show(slug)
        # While the chosen run is being made, an edit would be made to another.
        marks = canvas.Marks() if session.awaited_job() else _show_task(slug, run, task)
    with map_side:
        canvas.show(slug, run, marks)


def _show_task(slug: str, run: Run, task: str) -> canvas.Marks:
    try:
        marks = TASKS[task](slug, run)
    except PopEngineError as error:
        marks = canvas.Marks()
        problem(error)
    site_list.show(slug, run)
    return marks
