"""The region that the page edits, and the way on from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.regions.forms import Form, digest
from dashboard.state import remember
from dashboard.widgets.actions import action
from dashboard.widgets.run_button import run_button
from dashboard.widgets.waiting import busy
from popengine.messages import _
from popengine.region import Region
from popengine.workspace.editing import Review, changed_meanwhile, offset_to_settle, review_of, with_datum

TAB = "regions/tab"


@dataclass
class Editor:
    """One browser tab's view of a region."""

    slug: str
    region: Region
    """As this tab last drew or saved it. Any difference from the file is therefore someone else's change."""

    def review(self) -> Review:
        with busy(_("Reading the census…")):
            return review_of(self.region)

    def change(self, change: Callable[[Region], Region]) -> None:
        self.region = session.workspace().change_region(self.slug, change)

    def save(self, **keys: object) -> None:
        def change(saved: Region) -> Region:
            if any(getattr(saved, key) != getattr(self.region, key) for key in keys):
                raise changed_meanwhile()
            return saved.changed(**keys)

        self.change(change)

    def offer_run(self) -> None:
        """Without layers, those are the better next step. A question that would stop the run is asked instead."""
        with busy(_("Comparing the layers…")):
            offset = offset_to_settle(self.region)
        if offset:
            path, question = offset
            Form(digest(path), lambda datum: self.change(partial(with_datum, path=path, datum=datum))).ask(question)
            return
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            if not self.region.layers:
                go = partial(remember, TAB, "Layers")
                action(_("Add layers"), f"add-layers:{self.slug}", go, type="primary", icon=":material/layers:")
            run_button(self.slug, self.region, primary=bool(self.region.layers))


def editor_of(slug: str) -> Editor:
    region = session.need_region()
    editor: Editor = st.session_state.setdefault(f"editor:{slug}", Editor(slug, region))
    editor.region = region
    return editor
