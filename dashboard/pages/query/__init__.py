"""The Query page: ready-made questions and SQL."""

from functools import partial

from dashboard import session
from dashboard.pages.query import console
from dashboard.widgets.display import heading
from dashboard.widgets.inputs import show_tabs
from popengine.messages import N_, _

TABS = {
    N_("Ready-made questions"): console.show_questions,
    N_("SQL console"): console.show_console,
}


def show() -> None:
    heading(_("Query"), _("Ask where people live, with a ready-made question or in SQL."))
    run = session.need_run()
    show_tabs({title: partial(draw, run) for title, draw in TABS.items()}, "query/tab")
