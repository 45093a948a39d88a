"""The Explain page: what drives the estimate."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.explain import place, pois, rates, trials, what_matters
from dashboard.widgets.display import heading
from dashboard.widgets.inputs import show_tabs
from popengine.messages import N_, _
from popengine.methods import METHODS

TABS = {
    N_("What matters"): (what_matters.show_layers, "shap"),
    N_("In detail"): (what_matters.show_covariates, "shap"),
    N_("Rates"): (rates.show_rates, "rates"),
    N_("Learners"): (what_matters.show_members, "members"),
    N_("Points of interest"): (pois.show_places, "poi_ranking"),
    N_("Search"): (trials.show_search, "search"),
}
"""Each tab on the model, with the table that a run must have for it."""


def show() -> None:
    heading(_("Explain"), _("See what the model has learned, and why a place got its estimate."))
    run = session.need_run()
    method = METHODS[run.record.region.model.method]
    if method.caution:
        st.info(_(method.caution), icon=":material/info:")
    if method.learns and "shap" not in run.tables:
        hint = _(
            "Explanations are made while a run is validated. Repeat this run with validation: the grid stays the same."
        )
        st.info(hint, icon=":material/info:")
    original = run.original
    with original.kept_open():
        tabs = {title: partial(draw, original) for title, (draw, table) in TABS.items() if table in original.tables}
        show_tabs({N_("One place"): partial(place.show_place, run)} | tabs, "explain/tab")
