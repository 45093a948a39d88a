"""The Query page: people in uploaded areas, ready-made questions and SQL."""

import streamlit as st

from dashboard import session
from dashboard.pages.query import console, your_areas
from dashboard.widgets.display import heading
from popengine.messages import _


def show() -> None:
    heading(_("Query"), _("Ask where people live, or count them in your own areas."))
    run = session.need_run()
    ready, areas, sql = st.tabs([_("Ready-made questions"), _("People in your areas"), _("SQL console")])
    with ready:
        console.show_questions(run)
    with areas:
        your_areas.show(run)
    with sql:
        console.show_console(run)
