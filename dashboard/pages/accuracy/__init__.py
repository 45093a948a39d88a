"""The Accuracy page: the verdict on a grid, then the evidence for it."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.accuracy.on_screen import show_blocks
from dashboard.pages.accuracy.survey import finer_comparison
from dashboard.widgets.display import heading, plain
from dashboard.widgets.downloads import download
from dashboard.widgets.inputs import kept, show_tabs
from dashboard.widgets.waiting import busy
from popengine.analysis.accuracy import has_finer_counts, holdout_comparison
from popengine.messages import N_, _
from popengine.outputs.report import VERDICT, evidence, summary, write_report
from popengine.runs import byline

HIDDEN, FINER = N_("Hidden census counts"), N_("My own finer counts")


def show() -> None:
    heading(_("Accuracy"), _("How far to trust this grid, judged on counts that its model never saw."))
    run = session.need_run()
    bar = st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute")
    with bar:
        test = kept(st.segmented_control, "accuracy/test")(
            _("Score against"),
            [HIDDEN] if session.is_viewer() and not has_finer_counts(run) else [HIDDEN, FINER],
            default=FINER if has_finer_counts(run) else HIDDEN,
            format_func=_,
            required=True,
        )
    comparison = holdout_comparison(run) if test == HIDDEN else finer_comparison(run)
    if comparison is None and test == FINER:
        return
    with bar:
        download(
            _("Report as PDF"), _("{region} accuracy.pdf", region=run.record.region.name), partial(write_report, run)
        )
    with busy(_("One moment…")), run.kept_open():
        sections = summary(run, comparison) | evidence(run, comparison)
    with st.container(border=True):
        show_blocks(run, sections.pop(VERDICT))
    show_tabs({title: partial(show_blocks, run, blocks) for title, blocks in sections.items()}, "accuracy/tab")
    st.caption(plain(byline(run)))
