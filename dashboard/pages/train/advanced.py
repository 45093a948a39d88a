"""The settings that most planners never need."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import streamlit as st

from dashboard.pages.train.draft import Draft
from popengine.messages import _
from popengine.methods import LEARNER_LABELS, META_MODELS, METHODS, PARAMETER_LABELS, SEARCHES, parameter_names
from popengine.region import CELL_TREES, MethodName, Parameters, Region, Settings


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
    settings = last.model_dump(exclude={"learners", "meta_model", "parameters", "search"}) | {
        "layers": layers,
        "seed": seed,
    }
    description = METHODS[method]
    if description.learners:
        settings |= _stack(draft, method)
    if description.cell_parameters:
        settings["parameters"] = _parameters(draft, CELL_TREES, description.cell_parameters)
    if "search" in description.settings:
        settings["search"] = _search(draft, method)
    return settings | (_radii(draft) if "poi_radii_m" in description.settings else {})


def _stack(draft: Draft, method: MethodName) -> dict[str, Any]:
    last, usual_learners, usual_meta = draft.region.model, METHODS[method].learners, METHODS[method].meta_model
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
    parameters: dict[str, Parameters] = {}
    for tab, learner in zip(tabs, learners, strict=True):
        with tab:
            parameters |= _parameters(draft, learner, parameter_names(learner))
    return {
        "learners": None if tuple(learners) == usual_learners else learners,
        "meta_model": None if meta_model == usual_meta else meta_model,
        "parameters": parameters,
    }


def _parameters(draft: Draft, learner: Any, keys: Iterable[str]) -> dict[str, Parameters]:
    """The learner's entry in `parameters`, if any is given."""
    last = draft.region.model.parameters.get(learner, Parameters())
    row, values = st.container(horizontal=True), {}
    for key in keys:
        values[key] = row.number_input(
            _(PARAMETER_LABELS[key]),
            *_limits(key),
            getattr(last, key),
            placeholder=_("Automatic"),
            **draft.widget(f"{learner}-{key}"),
        )
    return {learner: given} if (given := Parameters(**values)) != Parameters() else {}


@cache
def _limits(key: str) -> tuple[Any, Any]:
    """The lowest and the highest value that the region file accepts for a parameter."""
    rule = Parameters.model_json_schema()["properties"][key]["anyOf"][0]
    number = int if rule["type"] == "integer" else float
    return number(rule.get("minimum", 1e-6)), number(rule["maximum"]) if "maximum" in rule else None


def _search(draft: Draft, method: MethodName) -> dict[str, Any]:
    last = draft.region.model.search
    kind = st.segmented_control(
        _("Search for the best parameters"),
        SEARCHES,
        default=last.kind if draft.region.model.method == method else "none",
        format_func=lambda kind: _(SEARCHES[kind]),
        required=True,
        help=_("It tries values for the parameters that are left automatic, using only the training counts."),
        **draft.widget(f"search-{method}"),
    )
    search = dict(last) | {"kind": kind}
    if kind == "grid":
        for column, key in zip(st.columns(2, gap="large"), ("trees", "depth"), strict=True):
            search[key] = column.slider(
                _(PARAMETER_LABELS[key]), *_limits(key), search[key], **draft.widget(f"search-{key}")
            )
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
