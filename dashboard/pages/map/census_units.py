"""The census units and their parents: outlines, names and search."""

import geopandas as gpd
import pandas as pd
import streamlit as st

from dashboard.maps import ACCENT, MapLayer, shape_layer
from dashboard.session import BY_FOLDER
from dashboard.widgets.display import number
from popengine.messages import _
from popengine.runs import Run


@st.cache_resource(max_entries=8, show_spinner=False, hash_funcs=BY_FOLDER)
def titled_units(run: Run, table: str) -> gpd.GeoDataFrame:
    """The table `units` or `parents`, with a `title` that tells places of one name apart."""
    places = run.shapes(table)
    places["name"] = places["name"].replace("", None).fillna(places["id"]).astype(str)
    title = places["name"]
    if table == "units":
        title = title + (", " + places["parent_name"].astype("str").replace("", None)).fillna("")
        places["people_per_ha"] = places["population"] / places["area_km2"] / 100
    places["title"] = title.mask(title.duplicated(keep=False), title + " (" + places["id"].astype(str) + ")")
    return places


def boundaries(run: Run, names: bool) -> list[MapLayer]:
    units, parents = titled_units(run, "units"), titled_units(run, "parents")
    tooltips = [
        "\n".join((title, _("{people} people in the census", people=number(people))))
        for title, people in zip(units["title"], units["population"], strict=True)
    ]
    return [
        shape_layer(units, tooltips, names=units["name"] if names else None, weight=0.6),
        shape_layer(parents, names=parents["name"] if names else None, weight=1.1),
    ]


def search(run: Run) -> list[MapLayer]:
    """The outline of the place that the planner looks for, if any."""
    places = pd.concat([titled_units(run, table)[["title", "geometry"]] for table in ("parents", "units")])
    title = st.selectbox(
        _("Find a place"),
        places["title"].unique(),
        None,
        key=f"place:{run.folder.parent.name}",
        placeholder=_("Type a name"),
        persist_state="session",
    )
    return [shape_layer(places[places["title"] == title], colour=ACCENT, weight=3)] if title else []
