"""The frame around every page: navigation, the sidebar's choices, and errors in plain words."""

import json
from pathlib import Path
from urllib.parse import quote, unquote

import streamlit as st
from starlette.routing import BaseRoute
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import RerunData, get_script_run_ctx

from dashboard import session
from dashboard.maps import iframe, map_layers
from dashboard.navigation import PAGES, page
from dashboard.widgets import downloads, job_panel
from dashboard.widgets.display import empty_state, problem
from popengine.errors import PopEngineError
from popengine.messages import LANGUAGES, _, language

THEME = Path(__file__).parent / "theme"


def routes() -> list[BaseRoute]:
    """What browsers fetch beside the pages."""
    return [*iframe.frame_routes(), *map_layers.ROUTES, *downloads.ROUTES]


def main() -> None:
    language.set(session.language())  # spares each message a look at the session
    st.set_page_config(page_icon=THEME / "icon.svg", layout="wide", initial_sidebar_state=250)
    st.logo(THEME / "logo.svg", icon_image=THEME / "icon.svg", size="large")
    st.html(THEME / "style.css")
    shown = st.navigation([page(name) for name in PAGES])
    st.set_page_config(page_title=f"{shown.title} · PopEngine")
    corner = st.container(key="corner")  # seen only while the sidebar is closed
    with st.sidebar:
        _choose_region(corner)
        _choose_language()
        _remember_choices()
    with st.container(key="callback-error"):
        if failure := st.session_state.pop("callback-error", None):
            show_error(failure)
    try:
        shown.run()
    except session.NoRegionError:
        empty_state(_("There is no region yet"), _("Add a census and its boundaries to begin."), "regions")
    except session.NoRunError:
        _show_no_run(session.need_slug())
    except (PopEngineError, OSError) as error:
        show_error(error)


def _show_no_run(slug: str) -> None:
    job_panel.show(slug)
    if any(job.active and job.out for job in session.workspace().queue.jobs(slug)):
        empty_state(_("The first grid is on its way"), _("This page fills in by itself when the grid is ready."))
    else:
        hint = _("Making one takes about a minute, and needs no settings.")
        empty_state(_("This region has no grid yet"), hint, "train")


def show_error(error: Exception) -> bool:
    """Stand in for Streamlit's traceback, which goes to the server's log only."""
    context = get_script_run_ctx()
    if context and context.script_requests and not context.has_script_started:
        # A callback failed, and Streamlit would now skip the page. It ignores st.rerun here.
        st.session_state["callback-error"] = error
        context.script_requests.request_rerun(
            RerunData(context.query_string, page_script_hash=context.page_script_hash)
        )
    else:
        problem(explained(error))
    return True


def explained(error: Exception) -> str:
    if isinstance(error, PopEngineError):
        return str(error)
    if isinstance(error, OSError):
        return _("A file could not be read or written: {cause}", cause=error)
    return _("Something went wrong. Reload the page to try again. The window that runs PopEngine shows the details.")


def _choose_region(corner: DeltaGenerator) -> None:
    regions = session.workspace().regions()
    slug = session.current_slug()
    if slug not in regions:
        if slug:
            gone = _("The region that you had open has been deleted, or can no longer be read.")
            st.session_state["callback-error"] = PopEngineError(gone)
        wishes = (st.query_params.get("region"), unquote(st.context.cookies.get("region", "")), *_last_used(), *regions)
        session.select(slug := next((wish for wish in wishes if wish in regions), None))
    if slug is None:
        return
    if st.query_params.get("region", slug) != slug:  # a reload would go back to it
        del st.query_params["region"]
    names = [region.name for region in regions.values()]
    labels = {key: f"{r.name} ({key})" if names.count(r.name) > 1 else r.name for key, r in regions.items()}
    if (choice := _selectbox(_("Region"), labels, slug)) != slug:
        session.select(choice)
        st.rerun()
    run = session.current_run()
    if run and (choice := _selectbox(_("Run"), session.run_labels(slug), run.folder.name)) != run.folder.name:
        session.select(slug, choice)
        st.rerun()
    if regions[slug].simulated or (run and run.record.region.simulated):
        for place in (st.container(), corner):
            place.badge(_("Simulated data"), icon=":material/science:", color="orange")


def _last_used() -> list[str]:
    """The regions of jobs, starting with the one whose grid is next to appear, or else the latest."""
    jobs = session.workspace().queue.jobs()
    return [job.slug for job in jobs if job.active] + [job.slug for job in reversed(jobs)]


def _selectbox(label: str, labels: dict[str, str], chosen: str) -> str:
    """It has no key, so it follows a choice that a page made."""
    return st.selectbox(label, labels, list(labels).index(chosen), format_func=labels.__getitem__)


def _choose_language() -> None:
    st.segmented_control(
        _("Language"),
        LANGUAGES,
        default=session.language(),
        format_func=LANGUAGES.__getitem__,
        key="language-switch",
        on_change=_switch_language,
        required=True,
        width="stretch",
    )


def _switch_language() -> None:
    """Browsers know a choice by its label, so choices are set anew to carry them over to their translated labels."""
    st.session_state["language"] = st.session_state["language-switch"]
    for key, value in st.session_state.to_dict().items():
        if {type(item) for item in (value if isinstance(value, list) else [value])} in ({str}, {int}):
            st.session_state[key] = value


def _remember_choices() -> None:
    """Cookies carry the choices over a reload."""
    choices = {
        "region": session.current_slug(),
        "language": st.session_state.get("language"),
        "visitor": session.visitor(),
    }
    cookies = [f"{name}={quote(value)}; max-age=31536000; samesite=lax" for name, value in choices.items() if value]
    st.html(
        f"<script>for (const cookie of {json.dumps(cookies)}) document.cookie = cookie;"
        f"document.documentElement.lang = '{session.language()}';</script>",
        unsafe_allow_javascript=True,
    )
