"""Who is within a walk of some facilities, and where new ones would serve most people."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import geopandas as gpd
import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.maps import MapLayer, census_units, raster_layer, shape_layer, show_map
from dashboard.pages.answers import served, site_suggestions
from dashboard.pages.answers.own_files import choose_file, last_result
from dashboard.widgets.display import explained, number, problem
from dashboard.widgets.inputs import kept
from popengine.analysis import SPEED_M_PER_MIN
from popengine.analysis.access import LEAST_PEOPLE, Walk, minutes_by_cell, points_of_interest, within_walk
from popengine.analysis.zonal import Hazard, name_column
from popengine.errors import PopEngineError
from popengine.messages import N_, _
from popengine.outputs.maps import squares_raster, unserved_scale, walk_scale
from popengine.region import Region
from popengine.runs import Run

MINUTES = (3, 5, 10, 15, 20, 30, 45, 60)
USUAL_MINUTES = [5, 10, 15]
MOST_CATEGORIES = 300
OWN_LIST, FROM_LAYERS = N_("My own list"), N_("The region's places")


def show(run: Run) -> None:
    region, (choices, results) = session.need_region(), st.columns([1, 2], gap="large")
    try:
        with choices:
            chosen = _facilities(run, region)
            minutes, speed = _walks()
        with results:
            if not (chosen and minutes):
                st.info(
                    _("Choose the facilities, such as schools, clinics or bus stops, and at least one walking time.")
                )
                return
            source, key, facilities = chosen
            inputs = (run.folder, key, minutes, speed, region.layers)
            count = partial(within_walk, run, facilities, minutes, speed=speed, source=source, region=region)
            walk = last_result("walk", inputs, count, _("Walking the streets"))
            served.show_headline(walk)
            map_place = st.container()
            try:
                sites = site_suggestions.choose(walk, facilities, inputs)
            except PopEngineError as error:  # The walk's own answer still stands.
                sites = None
                problem(explained(error))
        with map_place:
            site_suggestions.show_gain(walk, sites)
            _show_map(walk, facilities, sites, inputs)
        served.show_tables(walk, sites, inputs)
    except PopEngineError as error:
        with results:
            problem(explained(error))


def _facilities(run: Run, region: Region) -> tuple[str, object, gpd.GeoDataFrame] | None:
    """Their name, what tells them from any other choice, and their rows."""
    has_places = any(layer.kind in ("pois", "osm") for layer in region.layers.values())
    if (
        has_places
        and kept(st.radio, "answers/facilities/from")(
            _("Facilities"), [OWN_LIST, FROM_LAYERS], format_func=_, horizontal=True
        )
        == FROM_LAYERS
    ):
        places = last_result(
            "places", (run.folder, region.layers), partial(points_of_interest, run, region), _("One moment…")
        )
        counts = places["category"].value_counts().head(MOST_CATEGORIES)
        chosen = kept(st.multiselect, "answers/facilities/categories")(
            _("Categories"),
            counts.index,
            format_func=lambda name: f"{name} ({counts[name]:,})",
            placeholder=_("Type a name"),
        )
        return (", ".join(chosen), chosen, places[places["category"].isin(chosen)]) if chosen else None
    if (file := choose_file(run, _("Facilities: points, shapes or a table with coordinates"), "facilities")) is None:
        return None
    if isinstance(file.content, Hazard):
        raise PopEngineError(_("{file} is a raster. Facilities are points or shapes.", file=file.name))
    return file.name, file.key, file.content


def _walks() -> tuple[list[int], float]:
    minutes = kept(st.pills, "answers/minutes")(
        _("Minutes' walk"), MINUTES, selection_mode="multi", default=USUAL_MINUTES
    )
    speed = kept(st.number_input, "answers/speed")(_("Metres a minute"), 20, 160, int(SPEED_M_PER_MIN), 5)
    return sorted(minutes), speed


def _served_cells(walk: Walk) -> Path | None:
    squares = minutes_by_cell(walk)
    return squares_raster(walk.run, squares, walk.run.record.region.cell_size_m) if len(squares) else None


def _show_map(
    walk: Walk, facilities: gpd.GeoDataFrame, sites: gpd.GeoDataFrame | None, inputs: tuple[object, ...]
) -> None:
    run, label = walk.run, name_column(facilities)
    served_cells = last_result("walk-map", inputs, partial(_served_cells, walk), _("One moment…"))
    names = facilities[label].fillna("") if label else pd.Series("", facilities.index)
    tooltips = [
        _(
            "{name}\n{people} people within {minutes:g} minutes",
            name=name,
            people=number(people),
            minutes=walk.minutes[-1],
        ).strip()
        for name, people in zip(names, walk.tables["area"]["people"], strict=True)
    ]
    layers: list[MapLayer] = [
        replace(raster_layer(run.grid, unserved_scale(LEAST_PEOPLE)), scale=None),
        *([raster_layer(served_cells, walk_scale(walk.minutes))] if served_cells else []),
        shape_layer(census_units(run), weight=0.1),
        shape_layer(facilities, tooltips, colour="#111111", weight=1),
        *site_suggestions.marks(sites),
    ]
    show_map(
        f"walk:{session.need_slug()}",
        layers,
        height=420,
        title=_("Walk to the nearest of {facilities}", facilities=walk.source),
    )
    st.caption(_("Black dots are the facilities. Homes in red are not served.") + " " + walk.method)
