"""The Train page: make a grid, watch it being made, and look after earlier runs."""

import streamlit as st

from dashboard import session
from dashboard.pages.train.form import show_form
from dashboard.pages.train.run_list import show_runs
from dashboard.widgets import job_panel
from dashboard.widgets.display import heading
from popengine.messages import _


def show() -> None:
    heading(_("Train"), _("Spread the census over a grid. One click is enough: the usual settings suit most regions."))
    slug = session.need_slug()
    with st.container(border=True):
        show_form(slug, session.need_region())
    job_panel.show(slug)
    show_runs(slug)
