"""The Accuracy page: the verdict on a grid, then the evidence for it."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.accuracy.blocks import show_blocks
from dashboard.pages.accuracy.survey import uploaded_comparison
from dashboard.widgets.display import heading, plain, show_tabs
from dashboard.widgets.downloads import download
from popengine.analysis.accuracy import Comparison, holdout_comparison
from popengine.messages import N_, _
from popengine.outputs.report import evidence, no_verdict, verdict, write_report
from popengine.runs import Run, byline

TESTS = {N_("Hidden census counts"): holdout_comparison, N_("My own finer counts"): uploaded_comparison}


def show() -> None:
    heading(_("Accuracy"), _("How far to trust this grid, judged on counts that its model never saw."))
    run = session.need_run()
    bar = st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute")
    test = bar.segmented_control(_("Score against"), TESTS, default=next(iter(TESTS)), format_func=_, required=True)
    comparison = TESTS[test](run)
    if comparison is None and TESTS[test] is uploaded_comparison:
        return
    with bar:
        _offer_report(run, comparison)
    with st.container(border=True):
        show_blocks(verdict(comparison) if comparison else no_verdict(run))
    show_tabs({title: partial(show_blocks, blocks) for title, blocks in evidence(run, comparison).items()})
    st.caption(plain(byline(run)))


def _offer_report(run: Run, comparison: Comparison | None) -> None:
    write = partial(write_report, run, comparison=comparison)
    download(_("Report as PDF"), f"{run.record.region.name} accuracy.pdf", write)
