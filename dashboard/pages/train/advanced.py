"""The settings that most planners never need."""

from typing import Any

import streamlit as st

from dashboard.pages.explain.search import COLUMNS
from dashboard.pages.train.draft import Draft
from popengine.messages import _
from popengine.methods.learners import parameter_names
from popengine.region import Region, Settings
from popengine.region.settings import LEARNER_LABELS, PAPER_STACKS, LearnerName, MethodName, Parameters
from popengine.results.report.method import META_MODELS, SEARCHES

RANGES: dict[str, tuple[Any, Any]] = {"trees": (1, 2000), "depth": (1, 16), "min_leaf_rows": (1, 1000)}
SHARE = 0.01, 1.0


def advanced_settings(draft: Draft, region: Region, method: MethodName) -> dict[str, Any]:
    """The keys of `[model]`. Those with no widget here keep their values."""
    last = draft.region.model
    left_out = st.multiselect(
        _("Layers to leave out"),
        region.layers,
        [name for name in region.layers if last.layers is not None and name not in last.layers],
        placeholder=_("None: use them all"),
        **draft.widget("layers"),
    )
    seed = st.number_input(
        _("Seed"),
        0,
        2**31 - 1,
        last.seed,
        help=_("The same inputs and seed give the same grid."),
        width=200,
        **draft.widget("seed"),
    )
    layers = [name for name in region.layers if name not in left_out] if left_out else None
    settings = dict(last) | {"layers": layers, "seed": seed}
    if method not in PAPER_STACKS:
        st.caption(_("Learners, their parameters and a search can be chosen for the PopSE and Yuxi stacks."))
        return settings | {"learners": None, "meta_model": None}
    return settings | _stack(draft, method) | {"search": _search(draft)} | (_radii(draft) if method == "yuxi" else {})


def _stack(draft: Draft, method: MethodName) -> dict[str, Any]:
    last, (usual_learners, usual_meta) = draft.region.model, PAPER_STACKS[method]
    same = last.method == method
    left, right = st.columns([3, 1])
    learners = left.multiselect(
        _("Learners"),
        LEARNER_LABELS,
        (same and last.learners) or usual_learners,
        format_func=lambda learner: _(LEARNER_LABELS[learner]),
        placeholder=_("Those of the paper"),
        help=_("The models that each make an estimate."),
        **draft.widget(f"learners-{method}"),
    ) or list(usual_learners)
    meta_model = right.selectbox(
        _("Meta-model"),
        META_MODELS,
        list(META_MODELS).index((same and last.meta_model) or usual_meta),
        format_func=lambda name: _(META_MODELS[name]),
        help=_("It blends the learners' estimates into one."),
        **draft.widget(f"meta-{method}"),
    )
    tabs = st.tabs([_(LEARNER_LABELS[learner]) for learner in learners])
    parameters = {}
    for tab, learner in zip(tabs, learners, strict=True):
        with tab, st.container(horizontal=True):
            parameters[learner] = _parameters(draft, learner)
    return {
        "learners": None if tuple(learners) == usual_learners else learners,
        "meta_model": None if meta_model == usual_meta else meta_model,
        "parameters": {learner: given for learner, given in parameters.items() if given != Parameters()},
    }


def _parameters(draft: Draft, learner: LearnerName) -> Parameters:
    last = draft.region.model.parameters.get(learner, Parameters())
    values = {}
    for key in parameter_names(learner):
        (lowest, highest), value = RANGES.get(key, SHARE), getattr(last, key)
        limits = min(lowest, value or lowest), max(highest, value or highest)  # a region file may go beyond them
        values[key] = st.number_input(
            _(COLUMNS[key]), *limits, value, placeholder=_("Automatic"), **draft.widget(f"{learner}-{key}")
        )
    return Parameters(**values)


def _search(draft: Draft) -> dict[str, Any]:
    last = draft.region.model.search
    kind = st.segmented_control(
        _("Search for the best parameters"),
        SEARCHES,
        default=last.kind,
        format_func=lambda kind: _(SEARCHES[kind]),
        required=True,
        help=_("It tries values for the parameters that are left automatic, using only the training counts."),
        **draft.widget("search"),
    )
    search = dict(last) | {"kind": kind}
    if kind == "grid":
        for column, key in zip(st.columns(2, gap="large"), ("trees", "depth"), strict=True):
            search[key] = column.slider(_(COLUMNS[key]), *RANGES[key], search[key], **draft.widget(f"search-{key}"))
    if kind == "budget":
        search["seconds"] = st.number_input(
            _("Seconds for each search"), 1, 86_400, last.seconds, 10, width=200, **draft.widget("seconds")
        )
    return search


def _radii(draft: Draft) -> dict[str, Any]:
    last = draft.region.model
    left, right = st.columns([3, 1])
    radii = left.multiselect(
        _("Radii to try around points of interest, in metres"),
        sorted({*last.poi_radii_m, *Settings().poi_radii_m, 100, 2000, 3000}),
        last.poi_radii_m,
        **draft.widget("poi-radii"),
    )
    road_m = right.number_input(
        _("Radius around roads, in metres"), 50, 5000, last.road_radius_m, 50, **draft.widget("road-radius")
    )
    return {"poi_radii_m": sorted(radii) or Settings().poi_radii_m, "road_radius_m": road_m}
