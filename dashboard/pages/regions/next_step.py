"""The way on from a region that is ready."""

from functools import partial
from typing import Any

import streamlit as st

from dashboard import session
from dashboard.pages.regions.forms import Editor
from popengine.messages import _


def offer_run(editor: Editor) -> None:
    """A button that starts a run with the region's settings. Without layers, those are the better next step."""
    first = not editor.region.layers
    if first:
        go = partial(st.session_state.update, {f"tab:{editor.slug}": _("Layers")})
        st.button(_("Add layers"), type="primary", icon=":material/layers:", on_click=go)
    kind: Any = "secondary" if first else "primary"
    if st.button(_("Make the grid"), f"run:{editor.slug}", type=kind, icon=":material/play_arrow:"):
        session.workspace().start_run(editor.slug, editor.region, session.usual_run_name(editor.region))
        session.select(editor.slug)
        st.switch_page(session.page("map"))
