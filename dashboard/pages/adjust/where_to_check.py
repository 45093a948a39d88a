"""The places where a field check would matter most."""

from functools import partial

import geopandas as gpd
import pandas as pd
import streamlit as st
from shapely.geometry import mapping

from dashboard import session
from dashboard.maps import ACCENT, shape_layer
from dashboard.pages.adjust.canvas import Marks, state_of
from dashboard.pages.adjust.site_form import SITE
from dashboard.state import forget, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, table
from dashboard.widgets.downloads import download
from dashboard.widgets.inputs import kept
from dashboard.widgets.waiting import busy
from popengine.adjustment import suggest_checks
from popengine.messages import _, current_language
from popengine.outputs.export import write_places
from popengine.outputs.maps import LON_LAT
from popengine.runs import Run


def show(slug: str, run: Run) -> Marks:
    with busy(_("Looking for sites")):
        places = _places(run, current_language())
    if places.empty:
        st.info(_("No place is left where a check could change the grid."))
        return Marks()
    st.caption(
        _("The places with most people at stake and least evidence. A count of any one improves its whole unit.")
    )
    labels = [
        _("{rank}. {unit}: {people} people", rank=place.Index + 1, unit=place.unit_name, people=number(place.people))
        for place in places.itertuples()
    ]
    chosen = kept(st.selectbox, "adjust/place")(
        _("Place"), range(len(places)), None, labels.__getitem__, placeholder=_("Choose one to zoom in")
    )
    every = shape_layer(places, labels, names=places.index + 1, colour=ACCENT, weight=2)
    focus = every.bounds
    if chosen is not None:
        place = places.iloc[[chosen]].to_crs(LON_LAT)
        focus = tuple(place.total_bounds)
        with st.container(border=True):
            st.markdown(place["reason"].iloc[0])
            if place["low"].notna().all():
                st.caption(
                    _(
                        "Likely between {low} and {high}",
                        low=number(place["low"].iloc[0]),
                        high=number(place["high"].iloc[0]),
                    )
                )
            action(_("Enter its count"), f"adjust-enter:{slug}", partial(_enter, slug, place), type="primary")
    else:
        rows = {
            _("Census unit"): places["unit_name"],
            _("People"): places["people"].round(),
            _("Why"): places["reason"],
        }
        table(pd.DataFrame({"": places.index + 1} | rows), height=250)
    download(_("Download the list for a GIS"), f"{slug}-places-to-check.gpkg", partial(write_places, run, places))
    return Marks([every], focus=focus)


@st.cache_data(max_entries=8, show_spinner=False, hash_funcs=session.BY_FOLDER)
def _places(run: Run, language: str) -> gpd.GeoDataFrame:
    return suggest_checks(run)


def _enter(slug: str, place: gpd.GeoDataFrame) -> None:
    forget(SITE)
    forget("adjust/place")
    state_of(slug).drawings = [mapping(place.geometry.iloc[0])]
    remember(SITE + "suggested", True)
    remember("adjust/kind", "known")
    remember("adjust/task", "Correct a site")
