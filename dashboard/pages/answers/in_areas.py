"""People inside uploaded areas, near uploaded points, or by the classes of a hazard raster."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely
import streamlit as st

from dashboard import session
from dashboard.maps import drawn_shapes, map_state
from dashboard.pages.answers.own_files import OwnFile, choose_file, last_result
from dashboard.pages.answers.zone_map import show_hazard, show_zones
from dashboard.widgets.display import explained, number, plain, problem, table
from dashboard.widgets.downloads import download
from dashboard.widgets.inputs import kept
from dashboard.widgets.uploads import choice_name
from popengine.analysis.zonal import (
    OVERLAP_NOTE,
    TABLES,
    Exposure,
    Hazard,
    in_areas,
    in_raster,
    name_column,
)
from popengine.errors import PopEngineError
from popengine.inputs.files import parse_numbers
from popengine.messages import N_, _
from popengine.outputs.export import labelled, write_exposure, write_zones
from popengine.runs import Run, group_counts, group_label, group_total

DISTANCES_M = ("300", "500", "1000", "2000", "3000", "5000", "10000")
DEPTHS = ("0", "0.15", "0.3", "0.5", "1", "2", "3", "5")

Answer = tuple[Exposure, Callable[[], None]]
"""A count, and what draws its map."""


def show(run: Run) -> None:
    choices, results = st.columns([1, 2], gap="large")
    try:
        with choices:
            file = choose_file(run, _("Your areas, points or hazard map"), "exposure")
            answer = _count(run, file)
    except PopEngineError as error:
        with results:
            problem(explained(error))
        return
    with results:
        if answer is None:
            _guide()
            return
        exposure, show_map = answer
        _headline(exposure)
        show_map()
    _tables(exposure)


def _count(run: Run, file: OwnFile | None) -> Answer | None:
    if file is None:
        return _from_drawings(run)
    return _from_raster(run, file, file.content) if isinstance(file.content, Hazard) else _from_shapes(run, file)


def _guide() -> None:
    st.markdown(
        _(
            "Upload one file to see who lives there, by class, larger unit and census unit.\n"
            "- **Areas**, such as flood zones or school districts: a shapefile, GeoPackage, GeoJSON or KML.\n"
            "- **Points or lines**, such as clinics or a road, to count within a distance: the same formats, or a "
            "spreadsheet with longitude and latitude.\n"
            "- **A hazard map**, with classes or with measurements such as flood depth: a GeoTIFF."
        )
    )


def _from_drawings(run: Run) -> Answer | None:
    drawings = map_state(session.need_slug()).drawings
    if not drawings:
        st.caption(_("Or draw areas on the Map page, and they are counted here."))
        return None
    st.caption(_("Until you upload a file, the areas drawn on the Map page are counted."))
    names = [_("Area {number}", number=index + 1) for index in range(len(drawings))]
    features = drawn_shapes(drawings).to_frame("geometry").assign(name=names)
    exposure = _counted((run.folder, list(drawings)), partial(in_areas, run, features, _("Drawn shapes"), "name"))
    return exposure, partial(show_zones, exposure, None)


def _from_shapes(run: Run, file: OwnFile) -> Answer | None:
    features: gpd.GeoDataFrame = file.content
    columns = [name for name in features if name != features.geometry.name]
    classes = kept(st.selectbox, choice_name(file.path, "classes"))(
        _("Split by"), columns, None, placeholder=_("No classes")
    )
    label = name_column(features)
    if len(columns) > 1 and not classes:
        label = kept(st.selectbox, choice_name(file.path, "label"))(
            _("Label with"), columns, columns.index(label) if label else 0
        )
    has_areas = (shapely.get_dimensions(features.geometry) == 2).any()
    within_m = _numbers(
        _("Within a straight line of, in metres"), DISTANCES_M, [] if has_areas else ["1000"], file.path
    )
    if not (has_areas or within_m):
        st.info(_("Choose a distance."))
        return None
    if within_m:
        st.caption(_("A straight line reaches more people than the streets do. For those, see “Within a walk”."))
    exposure = _counted(
        (run.folder, file.key, classes, within_m), partial(in_areas, run, features, file.name, classes, within_m)
    )
    return exposure, partial(show_zones, exposure, label)


def _from_raster(run: Run, file: OwnFile, hazard: Hazard) -> Answer:
    kinds = [N_("Classes"), N_("Measurements, such as depth")]
    hint = _("Places with no value, and class 0, are not counted.")
    kind = kept(st.radio, choice_name(file.path, "kind"))(
        _("Its values are"), kinds, int(not hazard.whole_numbers), _, help=hint
    )
    bands = _numbers(_("Limits of the bands"), DEPTHS, ["0", "0.5", "1", "2"], file.path) if kind != kinds[0] else []
    exposure = _counted((run.folder, hazard, bands), partial(in_raster, run, hazard, bands))
    return exposure, partial(show_hazard, exposure, hazard, bands)


def _numbers(label: str, options: tuple[str, ...], default: list[str], path: Path) -> list[float]:
    hint = _("Choose, or type a number")
    texts = kept(st.multiselect, choice_name(path, "numbers"))(
        label, options, default, accept_new_options=True, placeholder=hint
    )
    numbers = parse_numbers(pd.Series(texts, dtype="str"))
    if numbers.isna().any():
        raise PopEngineError(_("{text} is not a number.", text=texts[numbers.isna().argmax()]))
    return numbers.tolist()


def _counted(inputs: tuple[object, ...], count: Callable[[], Exposure]) -> Exposure:
    return last_result("exposure", inputs, count, _("Counting people"))


def _headline(exposure: Exposure) -> None:
    who = session.who()
    total, everyone = group_counts(exposure.tables["total"], who).iloc[0], group_total(exposure.run, who)
    with st.container(horizontal=True, gap="large"):
        label = plain(group_label(who)) if who else _("People counted")
        st.metric(label, number(total["people"]), help=_(OVERLAP_NOTE), width="content")
        if pd.notna(total["low"]):
            hint = _("The true figure should lie in this range 8 times in 10.")
            low, high = number(total["low"]), number(total["high"])
            st.metric(_("Likely range"), _("Exact") if low == high else f"{low} – {high}", help=hint, width="content")
        if "change" in total and (adjustment := exposure.run.record.adjustment) and adjustment.parent:
            hint = _("Since the run {name}.", name=plain(adjustment.parent))
            st.metric(_("Change"), format(total["change"], "+z,.0f"), help=hint, width="content")
        hint = _("{share}% of all who are mapped.", share=number(100 - 100 * total["people"] / max(everyone, 1), 1))
        st.metric(_("Everyone else"), number(everyone - total["people"]), help=hint, width="content")
    for caution in exposure.cautions:
        st.info(plain(caution))


def _tables(exposure: Exposure) -> None:
    names = [name for name in exposure.tables if name != "total"]
    with st.container(horizontal=True, vertical_alignment="center"):
        who = session.who()
        stem = f"{who or 'people'}-in-{Path(exposure.source).stem}"
        download(_("Download as Excel"), f"{stem}.xlsx", partial(write_exposure, exposure, who=who), primary=True)
        if exposure.zones is not None:
            download(_("GeoPackage"), f"{stem}.gpkg", partial(write_zones, exposure, who=who))
        name = kept(st.segmented_control, "query/table")(
            _("Table"),
            names,
            default="area" if exposure.rows is not None else names[0],
            format_func=lambda name: _(TABLES[name]),
            required=True,
            label_visibility="collapsed",
        )
    whole = dict.fromkeys(["population", "people", "low", "high", "change", *exposure.run.record.counts], 0)
    rows = group_counts(exposure.tables[name], who).drop(columns=["population"] if who else [], errors="ignore")
    table(labelled(rows.round(whole | {"share_pct": 1, "covered_share": 2})))
