"""Using only one part of a larger census, such as one city of a national table."""

from dataclasses import replace
from functools import partial

import streamlit as st

from dashboard.pages.regions.census.shown_level import ShownLevel
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain
from popengine.inputs.census import Join
from popengine.messages import _
from popengine.region import COVERED
from popengine.workspace.editing import Review, key_label, value_label


def show(level: ShownLevel, join: Join, review: Review) -> None:
    """The coarsest level chooses for all, unless the one on show has a table that reaches further."""
    if not (level.saved.only or join.suggested_area):
        join = review.joined.joins[0]
        level = replace(level, number=0, join=join)
    only, labels = level.saved.only, _labels(join)
    if join.outside_people or only == COVERED:
        labels = {COVERED: value_label("only", COVERED), **labels}
    if only:
        labels.setdefault(only, only)
    if not labels:
        return
    options = [None, *labels] if only else list(labels)
    st.selectbox(
        key_label("only"),
        options,
        options.index(only) if only else None,
        format_func=lambda key: labels[key] if key else _("Everything in the files"),
        placeholder=_("Everything. Type a name to use only that part"),
        **level.form.bind("only", only, options=options),
    )


def offer_suggestion(level: ShownLevel, join: Join) -> None:
    if (area := join.suggested_area) is None:
        return
    if area == COVERED:
        label = _("Use only what the boundaries cover")
    else:
        label = _("Use only {name}", name=plain(join.areas.set_index("key").at[area, "name"]))
    action(label, level.key("only", area), partial(level.choose, only=area), type="primary")


def _labels(join: Join) -> dict[str, str]:
    return {
        area.key: _(
            "Use only {name} · {people} people in {units} units",
            name=f"{area.name} ({area.parent})" if area.parent else area.name,
            people=number(area.people),
            units=number(area.units),
        )
        for area in join.areas.itertuples()
    }
