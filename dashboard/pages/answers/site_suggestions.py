"""Asking for the best new sites."""

from functools import partial

import geopandas as gpd
import streamlit as st

from dashboard import session
from dashboard.maps import MapLayer, shape_layer
from dashboard.pages.answers.own_files import choose_file, last_result
from dashboard.widgets.display import number, plain
from dashboard.widgets.inputs import kept
from popengine.analysis.access import MAX_SITES, Walk, suggest_sites
from popengine.analysis.zonal import Hazard
from popengine.messages import N_, _

COLOUR = "#ffd400"
ANYWHERE, FROM_LIST = N_("Anywhere"), N_("From my candidates")


def choose(walk: Walk, facilities: gpd.GeoDataFrame, inputs: tuple[object, ...]) -> gpd.GeoDataFrame | None:
    """The sites that the planner asks for, if any. `inputs` are those of the walk."""
    row = st.container(horizontal=True, gap="large")
    count = kept(row.number_input, "answers/new-sites")(_("New sites to suggest"), 0, MAX_SITES, 0, width=200)
    if not count:
        return None
    candidates, key = None, None
    where = kept(row.radio, "answers/sites-where")(_("Where"), [ANYWHERE, FROM_LIST], format_func=_, horizontal=True)
    if where == FROM_LIST:
        file = choose_file(walk.run, _("Candidate sites"), "candidates")
        if file is None or isinstance(file.content, Hazard):
            return None
        candidates, key = file.content, file.key
    find = partial(
        suggest_sites,
        walk.run,
        facilities,
        walk.minutes[-1],
        count,
        candidates=candidates,
        speed=walk.speed,
        region=session.need_region(),
        who=session.who(),
    )
    return last_result("sites", (*inputs, count, key, session.who()), find, _("Looking for sites"))


def show_gain(walk: Walk, sites: gpd.GeoDataFrame | None) -> None:
    if sites is None:
        return
    st.markdown(
        _(
            "The yellow sites ({count}) bring **{people}** more people within {minutes:g} minutes.",
            count=len(sites),
            people=number(sites["people_gained"].sum()),
            minutes=walk.minutes[-1],
        )
    )
    for caution in set(sites.attrs["cautions"]) - set(walk.left_out):
        st.caption(plain(caution))


def marks(sites: gpd.GeoDataFrame | None) -> list[MapLayer]:
    if sites is None or sites.empty:
        return []
    tooltips = [
        _("New site {rank}\n{people} people gained", rank=rank, people=number(people))
        for rank, people in enumerate(sites["people_gained"], 1)
    ]
    return [shape_layer(sites, tooltips, colour=COLOUR, weight=8)]
