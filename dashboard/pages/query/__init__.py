"""The Query page: people in uploaded areas, ready-made questions and SQL."""

from functools import partial

from dashboard import session
from dashboard.pages.query import console, your_areas
from dashboard.widgets.display import heading
from dashboard.widgets.inputs import show_tabs
from popengine.messages import N_, _

TABS = {
    N_("Ready-made questions"): console.show_questions,
    N_("People in your areas"): your_areas.show,
    N_("SQL console"): console.show_console,
}


def show() -> None:
    heading(_("Query"), _("Ask where people live, or count them in your own areas."))
    run = session.need_run()
    show_tabs({title: partial(draw, run) for title, draw in TABS.items()}, "query/tab")
