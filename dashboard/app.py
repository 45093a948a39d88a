"""The frame around every page: navigation, the sidebar, and errors in plain words."""

from pathlib import Path

import streamlit as st
from starlette.routing import BaseRoute

from dashboard import browser, session, sidebar
from dashboard.maps import context_layer, iframe, map_layers
from dashboard.navigation import page
from dashboard.state import Visit, resume_visit
from dashboard.widgets import downloads, job_panel
from dashboard.widgets.display import empty_state, explained, problem
from popengine.errors import PopEngineError
from popengine.messages import _

THEME = Path(__file__).parent / "theme"


def routes() -> list[BaseRoute]:
    """What browsers fetch beside the pages."""
    return [*iframe.frame_routes(), *map_layers.ROUTES, *context_layer.ROUTES, *downloads.ROUTES]


def main() -> None:
    visit = resume_visit()
    with visit.lock:
        visit.save_edits()
        visit.drop_presses_after_refusal()
    st.set_page_config(page_icon=THEME / "icon.svg", layout="wide", initial_sidebar_state=250)
    shown = st.navigation([page(name) for name in session.page_names()])
    st.set_page_config(page_title=f"{shown.title} · PopEngine")
    _show_frame(visit, shown.url_path or "map")
    pressed, problems = set(visit.pressed), list(visit.problems)
    _show_messages(visit)
    try:
        shown.run()
    except session.NoRegionError:
        empty_state(_("There is no region yet"), _("Add a census and its boundaries to begin."), "regions")
    except session.NoRunError:
        _show_no_run(session.need_slug())
    except (PopEngineError, OSError) as error:
        show_error(error)
    st.empty()  # Streamlit stops here if a newer script has taken over
    visit.pressed -= pressed  # their buttons are gone
    del visit.problems[: len(problems)]
    for binding in list(visit.bindings.values()):
        binding.on_screen = True
    _turn_page(visit)


def show_error(error: Exception) -> bool:
    """Stand in for Streamlit's traceback, which goes to the server's log only."""
    problem(explained(error))
    return True


def _show_frame(visit: Visit, page_name: str) -> None:
    regions = session.workspace().regions()
    if visit.page is None:
        browser.open_address(regions, page_name)
    if visit.page != page_name:
        visit.page = page_name
        visit.bindings.clear()
    sidebar.settle_region(regions)
    _turn_page(visit)
    st.logo(THEME / "logo.svg", icon_image=THEME / "icon.svg", size="large")
    st.html(THEME / "style.css")
    corner = st.container(key="corner", horizontal=True)
    with st.sidebar:
        sidebar.show(regions, corner)
        if session.is_viewer():
            sidebar.offer_sign_in(page_name, browser.address(page_name))
    with st.container(key="browser-bridge"):
        browser.update(page_name)


def _turn_page(visit: Visit) -> None:
    """Go to the page that was asked for, once the buttons that were pressed on this one have acted."""
    if visit.next_page == visit.page:
        visit.next_page = None
    if visit.next_page and not visit.pressed:
        st.switch_page(page(visit.next_page), query_params=browser.address(visit.next_page))


def _show_messages(visit: Visit) -> None:
    with st.container(key="problems", horizontal=True, vertical_alignment="center", gap=None, wrap=False):
        if visit.problems:
            problem("\n".join(dict.fromkeys(visit.problems)))
            st.button(_("Dismiss"), "dismiss-problems", type="tertiary", width=90)  # any click clears them
    while visit.notices:
        st.toast(visit.notices[0])
        del visit.notices[:1]


def _show_no_run(slug: str) -> None:
    if session.awaited_job():
        empty_state(_("The first grid is on its way"), _("This page fills in by itself when the grid is ready."))
    else:
        empty_state(
            _("This region has no grid yet"), _("Making one takes about a minute, and needs no settings."), "train"
        )
    job_panel.show(slug)
