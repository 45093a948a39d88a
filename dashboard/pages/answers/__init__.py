"""The Answers page: the people in the planner's own zones, and within a walk of facilities."""

from functools import partial

from dashboard import session
from dashboard.pages.answers import in_areas, within_walk
from dashboard.widgets.display import heading
from dashboard.widgets.inputs import show_tabs
from popengine.messages import N_, _

TABS = {N_("People in your areas"): in_areas.show, N_("Within a walk"): within_walk.show}


def show() -> None:
    heading(_("Answers"), _("How many live in your zones, who is within a walk, and where to build next."))
    run = session.need_run()
    show_tabs({title: partial(draw, run) for title, draw in TABS.items()}, "answers/tab")
