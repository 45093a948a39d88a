"""The settings that most planners never need. Each method keeps its own, so that none carries into another."""

from collections.abc import Iterable

import streamlit as st

from dashboard.widgets.inputs import kept
from popengine.messages import _
from popengine.methods import LEARNER_LABELS, META_MODELS, METHODS, PARAMETER_LABELS, SEARCHES, parameter_names
from popengine.region import CELL_TREES, Area, MethodName, Parameters, Settings

PARAMETER_RULES = Parameters.model_json_schema()["properties"]


def model_settings(start: Settings, method: MethodName, area: Area) -> Settings:
    """The keys of `[model]` that a method reads. Those with no widget here keep their values."""
    if start.method != method:
        start = Settings(method=method, seed=start.seed, urban_people_per_km2=start.urban_people_per_km2)
    hint = _("The same inputs and seed give the same grid.")
    seed = kept(st.number_input, "train/seed")(_("Seed"), 0, 2**31 - 1, start.seed, help=hint, width=200)
    settings = dict(start) | {"seed": seed, "area": area}
    description = METHODS[method]
    if description.learners:
        settings |= _stack(start)
    if description.cell_parameters:
        settings["parameters"] = _parameters(start, CELL_TREES, description.cell_parameters)
    if "search" in description.settings:
        settings["search"] = _search(start)
    if "poi_radii_m" in description.settings:
        settings |= _radii(start)
    return Settings.model_validate(settings)


def _stack(start: Settings) -> dict[str, object]:
    paper = METHODS[start.method]
    left, right = st.columns([3, 1])
    learners = kept(left.multiselect, f"train/{start.method}/learners")(
        _("Learners"),
        LEARNER_LABELS,
        start.learners or paper.learners,
        format_func=lambda learner: _(LEARNER_LABELS[learner]),
        placeholder=_("Those of the paper"),
        help=_("The models that each make an estimate."),
    ) or list(paper.learners)
    meta_model = kept(right.selectbox, f"train/{start.method}/meta-model")(
        _("Meta-model"),
        META_MODELS,
        list(META_MODELS).index(str(start.meta_model or paper.meta_model)),
        format_func=lambda name: _(META_MODELS[name]),
        help=_("It blends the learners' estimates into one."),
    )
    parameters: dict[str, Parameters] = {}
    for tab, learner in zip(st.tabs([_(LEARNER_LABELS[learner]) for learner in learners]), learners, strict=True):
        with tab:
            parameters |= _parameters(start, learner, parameter_names(learner))
    return {
        "learners": None if tuple(learners) == paper.learners else learners,
        "meta_model": None if meta_model == paper.meta_model else meta_model,
        "parameters": parameters,
    }


def _parameters(start: Settings, learner: str, keys: Iterable[str]) -> dict[str, Parameters]:
    """The learner's entry in `parameters`, if any is given."""
    given = next((dict(values) for name, values in start.parameters.items() if name == learner), {})
    values = {}
    with st.container(horizontal=True):
        for key in keys:
            lowest, highest = _limits(start.method, key)
            values[key] = kept(st.number_input, f"train/{start.method}/{learner}/{key}")(
                _(PARAMETER_LABELS[key]),
                lowest,
                highest,
                given.get(key) and min(given[key], highest),
                placeholder=_("Automatic"),
            )
    chosen = Parameters.model_validate(values)
    return {} if chosen == Parameters() else {learner: chosen}


def _limits(method: MethodName, key: str) -> tuple[float, float]:
    """The lowest and the highest value that a run accepts for a parameter."""
    rule = PARAMETER_RULES[key]["anyOf"][0]
    number = int if rule["type"] == "integer" else float
    return number(rule["minimum"]), number(METHODS[method].max_depth if key == "depth" else rule["maximum"])


def _search(start: Settings) -> dict[str, object]:
    name = f"train/{start.method}/search"
    kind = kept(st.segmented_control, name)(
        _("Search for the best parameters"),
        SEARCHES,
        default=start.search.kind,
        format_func=lambda kind: _(SEARCHES[kind]),
        required=True,
        help=_("It tries values for the parameters that are left automatic, using only the training counts."),
    )
    search: dict[str, object] = {"kind": kind}
    if kind == "grid":
        for column, key in zip(st.columns(2, gap="large"), ("trees", "depth"), strict=True):
            lowest, highest = _limits(start.method, key)
            ends = [min(end, highest) for end in getattr(start.search, key)]
            search[key] = kept(column.slider, f"{name}/{key}")(_(PARAMETER_LABELS[key]), lowest, highest, ends)
    if kind == "budget":
        search["seconds"] = kept(st.number_input, f"{name}/seconds")(
            _("Seconds for each search"), 1, 86_400, start.search.seconds, 10, width=200
        )
    return search


def _radii(start: Settings) -> dict[str, object]:
    left, right = st.columns([3, 1])
    radii = kept(left.multiselect, "train/poi-radii")(
        _("Radii to try around points of interest, in metres"),
        sorted({*start.poi_radii_m, *Settings().poi_radii_m, 100, 2000, 3000}),
        start.poi_radii_m,
    )
    road_m = kept(right.number_input, "train/road-radius")(
        _("Radius around roads, in metres"), 50, 5000, start.road_radius_m, 50
    )
    return {"poi_radii_m": sorted(radii) or Settings().poi_radii_m, "road_radius_m": road_m}
