"""The census units and their parents on the map: outlines, names and search."""

import pandas as pd
import streamlit as st

from dashboard.maps import ACCENT, MapLayer, shape_layer
from dashboard.pages.map.subject import Subject
from dashboard.widgets.display import number
from dashboard.widgets.inputs import kept
from popengine.messages import _
from popengine.runs import group_label


def boundaries(subject: Subject, names: bool) -> list[MapLayer]:
    units, parents = subject.units, subject.parents
    sentence = _("{people} people in the census") if subject.is_census else _("{people} people")
    group = f"{group_label(subject.who)}\n" if subject.who else ""
    tooltips = [
        f"{title}\n{group}" + sentence.format(people=number(people))
        for title, people in zip(units["title"], units["population"], strict=True)
    ]
    return [
        shape_layer(units, tooltips, names=units["name"] if names else None, weight=0.6),
        shape_layer(parents, names=parents["name"] if names else None, weight=1.1),
    ]


def search(subject: Subject) -> list[MapLayer]:
    """The outline of the unit that the planner looks for, if any."""
    units = pd.concat([frame[["title", "geometry"]] for frame in (subject.parents, subject.units)])
    titles = units["title"].unique().tolist()
    title = kept(st.selectbox, "map/place")(_("Find a place"), titles, None, placeholder=_("Type a name"))
    return [shape_layer(units[units["title"] == title], colour=ACCENT, weight=3)] if title else []
