"""The sites that have been set, each of which can be shown on the map or undone."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from dashboard import session
from dashboard.maps import lon_lat_bounds
from dashboard.pages.adjust.canvas import FOCUS
from dashboard.state import remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain
from popengine.adjustment import Correction, site_shapes
from popengine.analysis.zonal import count_people
from popengine.messages import _
from popengine.runs import Run, correction_note, status_of
from popengine.workspace import correct_run

MOST_LISTED = 30


def show(slug: str, run: Run) -> None:
    own, kept = run.record.region.corrections, session.need_region().corrections
    if not status_of(run) and (missing := [each for each in kept if each not in own]):
        with st.container(border=True):
            st.markdown(_("Sites that are kept with the region, but are not in this run: {count}.", count=len(missing)))
            action(_("Apply them to this run"), f"adjust-catch-up:{slug}", partial(_change, slug, run))
    if not own:
        return
    st.markdown("**" + _("Sites in this run") + "**")
    shown = list(dict.fromkeys(reversed(own)))[:MOST_LISTED]
    for correction, before in zip(shown, _people_before(run, tuple(shown)), strict=True):
        _show_site(slug, run, correction, before, is_kept=correction in kept)
    if rest := [correction for correction in own if correction not in shown]:
        undo = partial(_change, slug, run, undone=rest)
        action(_("Undo the other {count:,}", count=len(rest)), f"adjust-undo-rest:{slug}:{hash(rest[0])}", undo)


def _show_site(slug: str, run: Run, correction: Correction, before: float, *, is_kept: bool) -> None:
    times = run.record.region.corrections.count(correction)
    key = f"{slug}:{hash(correction)}:{times}"
    with st.container(border=True, gap=None):
        st.markdown(plain(correction_note(correction) + (f" × {times}" if times > 1 else "")))
        use = _("Kept with the region, for later runs too.") if is_kept else _("Not kept with the region.")
        st.caption(_("The model had {people} people here.", people=number(before)) + " " + use)
        with st.container(horizontal=True):
            zoom = partial(remember, FOCUS, list(lon_lat_bounds(site_shapes([correction]))))
            action(_("Zoom to it"), f"adjust-zoom:{key}", zoom, type="tertiary", icon=":material/zoom_in:")
            undo = partial(_change, slug, run, undone=[correction])
            action(_("Undo"), f"adjust-undo:{key}", undo, type="tertiary", icon=":material/undo:")
            if not (is_kept or status_of(run)):
                keep = partial(_change, slug, run, new=[correction])
                action(_("Keep with the region"), f"adjust-keep:{key}", keep, type="tertiary")


@st.cache_data(max_entries=16, show_spinner=False, hash_funcs={**session.BY_FOLDER, Correction: repr})
def _people_before(run: Run, corrections: tuple[Correction, ...]) -> list[float]:
    return count_people(run.original, site_shapes(corrections))["people"].tolist()


def _change(slug: str, run: Run, new: Sequence[Correction] = (), undone: Sequence[Correction] = ()) -> None:
    session.select(slug, correct_run(session.workspace(), slug, run, new=new, undone=undone).name)
