"""How a grid was made, in plain words."""

import pandas as pd

from popengine.analysis.accuracy.paper_tests import method_caution
from popengine.messages import N_, _
from popengine.outputs.report.blocks import Block, Table, Text
from popengine.region.settings import LEARNER_LABELS, PAPER_STACKS, MethodName
from popengine.runs.run import Run

METHODS: dict[MethodName, tuple[str, str]] = {
    "cells": (
        N_("Cell by cell"),
        N_("Boosted trees learn on the cells themselves, so that their sums match the census."),
    ),
    "popse": (
        N_("PopSE stack"),
        N_("Stacked tree models learn density from the averages of census units, as in Chen and others (2024)."),
    ),
    "yuxi": (
        N_("Yuxi stack"),
        N_("Stacked tree models learn from buildings and places. As published, it spreads almost evenly."),
    ),
    "forest": (
        N_("Random forest"),
        N_("One random forest learns from the averages of census units, as WorldPop's does."),
    ),
    "area": (N_("Even spread"), N_("Every hectare of a census unit gets the same share of its people.")),
}
"""Each method's name and description."""
META_MODELS = {"linear": N_("Linear regression"), "ridge": N_("Ridge regression")}
SEARCHES = {
    "none": N_("No search"),
    "grid": N_("Every number of trees and depth"),
    "budget": N_("Within a time budget"),
}


def method_name(method: MethodName) -> str:
    return _(METHODS[method][0])


def settings_of(run: Run) -> dict[str, str]:
    """What was chosen for a run, by label."""
    region, model = run.record.region, run.record.region.model
    crs = _("Albers equal-area, fitted to the region")
    rows = {
        _("Method"): f"{method_name(model.method)} ({model.method})",
        _("Cell size"): f"{region.cell_size_m:,} m",
        _("Area"): _("Part of the region") if model.area.shape or model.area.units else _("The whole region"),
        _("Coordinate system"): region.crs or crs,
        _("Layers"): ", ".join(region.used_layers()) or _("None"),
        _("Seed"): str(model.seed),
    }
    if model.method in PAPER_STACKS:
        learners, meta_model = PAPER_STACKS[model.method]
        rows[_("Learners")] = ", ".join(_(LEARNER_LABELS[learner]) for learner in model.learners or learners)
        rows[_("Meta-model")] = _(META_MODELS[model.meta_model or meta_model])
    if model.method == "cells" or model.method in PAPER_STACKS:
        rows[_("Search")] = _(SEARCHES[model.search.kind])
        rows[_("Parameters")] = "; ".join(
            f"{learner}.{key} = {value}"
            for learner, given in model.parameters.items()
            for key, value in given.model_dump(exclude_none=True).items()
        ) or _("Defaults")
    return rows


def method_blocks(run: Run) -> list[Block]:
    allocation = _(
        "The people of each census unit are shared among its cells by the weight that the method gives them. The"
        " method decides only where people are within a unit, never how many there are."
    )
    settings = settings_of(run) | {_("Software"): f"PopEngine {run.record.versions.get('popengine', '')}"}
    return [
        Text(allocation),
        *map(Text, filter(None, [_(METHODS[run.record.region.model.method][1]), method_caution(run)])),
        Table(pd.DataFrame(settings.items(), columns=[_("Setting"), _("Value")])),
    ]
