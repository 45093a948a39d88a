"""The figures beside the map. Each part gives the layer that marks on the map what it is about."""

from collections.abc import Iterable
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely
import streamlit as st

from dashboard.maps import ACCENT, MapLayer, MapState, drawn_shapes, shape_layer
from dashboard.pages.map.census_units import titled_units
from dashboard.pages.map.views import View, reference_label
from dashboard.session import BY_FOLDER
from dashboard.widgets.display import number, plain
from popengine.analysis.zonal import count_people
from popengine.messages import _
from popengine.outputs.maps import LON_LAT, Cell, cell_at
from popengine.runs import Run


def show_hints() -> None:
    with st.container(border=True):
        st.markdown(
            ":primary[:material/ads_click:] " + _("**Click a cell** to see how many people each grid puts there.")
        )
        st.markdown(":primary[:material/pentagon:] " + _("**Draw an area** with the map's tools to count its people."))
        st.markdown(":primary[:material/compare:] " + _("**Compare with** another grid, then drag the divider."))


def show_point(run: Run, views: Iterable[View], point: tuple[float, float] | None) -> list[MapLayer]:
    if point is None:
        return []
    units, ours = titled_units(run, "units"), cell_at(run.grid, *point)
    unit = units[units.intersects(gpd.GeoSeries([shapely.Point(point)], crs=LON_LAT).to_crs(units.crs)[0])].head(1)
    rows = [_cell_row(view.label, cell_at(view.grid, *point)) for view in views if view.grid]
    rows += [(_("Census, whole unit"), number(u.population), number(u.people_per_ha, 1)) for u in unit.itertuples()]
    outline = {"type": "Polygon", "coordinates": [ours.corners]}
    with st.container(border=True, key="clicked", gap="xsmall"):
        st.markdown("**" + (plain(unit["title"].iloc[0]) if len(unit) else _("Outside the census")) + "**")
        st.caption(_("Latitude {lat:.4f}, longitude {lon:.4f}", lon=point[0], lat=point[1]))
        _table(rows, _("People"), _("Per ha"))
        if ours.value >= 1 and run.record.validated:
            _show_range(_count(run, outline), _("Our cell: likely between {low} and {high}"))
    return [shape_layer(drawn_shapes([outline]), colour=ACCENT, weight=2)]


def _cell_row(label: str, cell: Cell) -> tuple[str, ...]:
    size = _("{size} m cell", size=number(cell.size_m))
    return f"{plain(label)}  \n:gray[:small[{size}]]", number(cell.value, 1), number(cell.per_ha, 1)


def show_drawings(run: Run, state: MapState) -> list[MapLayer]:
    """The newest drawing comes first."""
    if not state.drawings:
        return []
    names = [_("Area {number}", number=index + 1) for index in range(len(state.drawings))]
    for index, drawing in reversed(list(enumerate(state.drawings))):
        count = _count(run, drawing)  # first, or the last card's figures would stand under the new name meanwhile
        with st.container(border=True, key=f"area-{index + 1}", gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{names[index]}**", width="stretch")
                st.button(_("Remove"), f"remove-{index}", on_click=_remove, args=(state, drawing), type="tertiary")
            _show_count(run, count)
    return [shape_layer(drawn_shapes(state.drawings), names=names, colour=ACCENT, weight=2.5)]


def _remove(state: MapState, drawing: dict[str, Any]) -> None:
    state.drawings = [other for other in state.drawings if other != drawing]


@st.cache_data(max_entries=256, show_spinner=False, hash_funcs=BY_FOLDER)
def _count(run: Run, drawing: dict[str, Any]) -> pd.Series:
    return count_people(run, drawn_shapes([drawing]), references=True).iloc[0]


def _show_count(run: Run, count: pd.Series) -> None:
    st.metric(_("People in our grid"), number(count["people"]))
    _show_range(count, _("Likely between {low} and {high}"))
    if count["covered_share"] < 0.995:
        st.caption(_("Only {share:.0%} of this area is on the grid.", share=count["covered_share"]))
    labels = {name: name for name in run.record.counts} | {name: reference_label(run, name) for name in run.references}
    if labels:
        _table([(plain(label), number(count[name])) for name, label in labels.items()], _("People"))


def _show_range(count: pd.Series, sentence: str) -> None:
    if pd.isna(count["low"]):
        st.caption(_("This run was not scored, so there is no likely range."))
        return
    meaning = _("Judging by census counts hidden from the model, the true count is in such a range 8 times in 10.")
    st.caption(sentence.format(low=number(count["low"]), high=number(count["high"])), help=meaning)
    if count["extrapolated"]:
        st.caption(_("A rough guide: no area this small could be checked."))


def _table(rows: list[tuple[str, ...]], *columns: str) -> None:
    st.table(pd.DataFrame(rows, columns=["", *columns]), border="horizontal", hide_index=True)
