"""The sites that have been set, each of which can be undone."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from dashboard import session
from dashboard.widgets.actions import action
from dashboard.widgets.display import plain, section
from popengine.adjustment import Correction
from popengine.messages import _
from popengine.runs import Run, correction_note, status_of
from popengine.workspace import correct_run

MOST_LISTED = 30


def show(slug: str, run: Run) -> None:
    own = run.record.region.corrections
    missing = [] if status_of(run) else [each for each in session.need_region().corrections if each not in own]
    if missing:
        section(_("Not in this run"), _("These are kept with the region, and every new run applies them."))
        action(_("Apply them to this run"), f"adjust-catch-up:{slug}", partial(_change, slug, run, new=missing))
        _list(slug, run, missing)
    if own:
        lead = (
            _("They belong to this run alone.")
            if status_of(run)
            else _("They are kept with the region, so later runs use them too.")
        )
        section(_("Sites in this run"), lead)
        _list(slug, run, own)


def _list(slug: str, run: Run, corrections: Sequence[Correction]) -> None:
    """The newest first."""
    shown = list(dict.fromkeys(reversed(corrections)))
    for correction in shown[:MOST_LISTED]:
        with st.container(horizontal=True, vertical_alignment="center", border=True, wrap=False):
            times = corrections.count(correction)
            st.markdown(plain(correction_note(correction) + (f" × {times}" if times > 1 else "")), width="stretch")
            undo = partial(_change, slug, run, undone=[correction])
            action(
                _("Undo"),
                f"adjust-undo:{slug}:{hash(correction)}:{times}",
                undo,
                type="tertiary",
                icon=":material/undo:",
            )
    if rest := [correction for correction in corrections if correction not in shown[:MOST_LISTED]]:
        undo = partial(_change, slug, run, undone=rest)
        action(_("Undo the other {count:,}", count=len(rest)), f"adjust-undo-rest:{slug}:{hash(rest[0])}", undo)


def _change(slug: str, run: Run, new: Sequence[Correction] = (), undone: Sequence[Correction] = ()) -> None:
    session.select(slug, correct_run(session.workspace(), slug, run, new=new, undone=undone).folder.name)
