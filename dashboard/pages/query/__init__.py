"""The Query page: people in uploaded areas, ready-made questions and SQL."""

import streamlit as st

from dashboard import session
from dashboard.pages.query import exposure, sql
from dashboard.widgets.display import heading
from popengine.messages import _


def show() -> None:
    heading(_("Query"), _("Ask where people live, or count them in your own areas."))
    run = session.need_run()
    ready, areas, console = st.tabs([_("Ready-made questions"), _("People in your areas"), _("SQL console")])
    with ready:
        sql.show_questions(run)
    with areas:
        exposure.show(run)
    with console:
        sql.show_console(run)
