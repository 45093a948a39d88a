"""The Explain page: what drives the estimate."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.explain import drivers, papers, place, rates, search
from dashboard.widgets.display import empty_state, heading, show_tabs
from popengine.messages import _
from popengine.methods import METHODS


def show() -> None:
    heading(_("Explain"), _("See what the model has learned, and why a place got its estimate."))
    run = session.need_run()
    method = METHODS[run.record.region.model.method]
    if not method.learns:
        hint = _("This run spreads each unit's people evenly by area. Choose another method to see what draws them.")
        empty_state(_("There is no model to explain"), hint, "train")
        return
    if "shap" not in run.tables:
        hint = _(
            "Explanations are made while a run is validated. Repeat this run with validation: the grid stays the same."
        )
        empty_state(_("This run has no explanations"), hint, "train")
        return
    if method.caution:
        st.info(_(method.caution), icon=":material/info:")
    parts = {
        _("What matters"): (drivers.show_layers, {"shap"}),
        _("In detail"): (drivers.show_covariates, {"shap"}),
        _("One place"): (place.show_place, {"shap"}),
        _("Rates"): (rates.show_rates, {"rates"}),
        _("Learners"): (drivers.show_members, {"members"}),
        _("Points of interest"): (papers.show_places, {"poi_ranking"}),
        _("Search"): (search.show_search, {"search"}),
        _("The paper's tests"): (papers.show_tests, {"town_scores", "log_people_scores"}),
    }
    with run.kept_open():
        show_tabs({title: partial(draw, run) for title, (draw, tables) in parts.items() if tables & run.tables})
