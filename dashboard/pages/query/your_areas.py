"""People inside uploaded areas, near uploaded points, or by the classes of a hazard raster."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely
import streamlit as st

from dashboard import session
from dashboard.maps import drawn_shapes, map_state, shape_layer, show_map
from dashboard.widgets.display import explained, number, plain, problem, table
from dashboard.widgets.downloads import download
from dashboard.widgets.inputs import kept
from dashboard.widgets.uploads import choice_name, read_asking, upload
from popengine.analysis.zonal import (
    OVERLAP_NOTE,
    TABLES,
    Exposure,
    grid_of,
    in_areas,
    in_raster,
    read_areas,
    read_hazard,
)
from popengine.errors import PopEngineError
from popengine.inputs.files import CHINA, DATUMS, is_raster, parse_numbers
from popengine.messages import N_, _, current_language
from popengine.outputs.export import labelled, write_exposure
from popengine.outputs.maps import quantile_scale
from popengine.runs import Run
from popengine.runs.groups import group_counts, group_label, group_total

DISTANCES_M = ("300", "500", "1000", "2000", "3000", "5000", "10000")
DEPTHS = ("0", "0.15", "0.3", "0.5", "1", "2", "3", "5")


def show(run: Run) -> None:
    choices, results = st.columns([1, 2], gap="large")
    try:
        with choices:
            path = upload(_("Your areas, points or hazard map"), "exposure")
            exposure = (_from_raster if is_raster(path) else _from_shapes)(run, path) if path else _from_drawings(run)
    except PopEngineError as error:
        with results:
            problem(explained(error))
        return
    with results:
        if exposure:
            _headline(exposure)
            _map(exposure)
        else:
            _guide()
    if exposure:
        _tables(exposure)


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


def _from_drawings(run: Run) -> Exposure | None:
    drawings = map_state(session.need_slug()).drawings
    if not drawings:
        st.caption(_("Or draw areas on the Map page, and they are counted here."))
        return None
    st.caption(_("Until you upload a file, the areas drawn on the Map page are counted."))
    names = [_("Area {number}", number=index + 1) for index in range(len(drawings))]
    features = drawn_shapes(drawings).to_frame("geometry").assign(name=names)
    return _counted((run.folder, list(drawings)), partial(in_areas, run, features, _("Drawn shapes"), "name"))


def _from_shapes(run: Run, path: Path) -> Exposure | None:
    datum = None
    if CHINA.intersects(grid_of(run).geographic_extent.geom):
        hint = _("Amap and Baidu shift places by about 500 m.")
        datum = kept(st.selectbox, choice_name(path, "datum"))(
            _("Its coordinates come from"),
            DATUMS,
            None,
            lambda key: _(DATUMS[key]),
            placeholder=_("As the file says"),
            help=hint,
        )
    if (features := read_asking(partial(_read_areas, run), path, datum=datum)) is None:
        return None
    columns = [name for name in features if name != features.geometry.name]
    classes = kept(st.selectbox, choice_name(path, "classes"))(
        _("Split by"), columns, None, placeholder=_("No classes")
    )
    has_areas = (shapely.get_dimensions(features.geometry) == 2).any()
    within_m = _numbers(_("Within, in metres"), DISTANCES_M, [] if has_areas else ["1000"], path)
    if not (has_areas or within_m):
        st.info(_("Choose a distance."))
        return None
    inputs = (run.folder, features.attrs["reading"], classes, within_m)
    return _counted(inputs, partial(in_areas, run, features, path.name, classes, within_m))


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs=session.BY_FOLDER)
def _read_areas(run: Run, path: Path, **answers: object) -> gpd.GeoDataFrame:
    features = read_areas(path, near=grid_of(run), **answers)
    features.attrs["reading"] = repr((path, answers))  # tells apart two layers or sheets of one file
    return features


def _from_raster(run: Run, path: Path) -> Exposure | None:
    if (hazard := read_asking(partial(read_hazard, run), path)) is None:
        return None
    kinds = [N_("Classes"), N_("Measurements, such as depth")]
    hint = _("Places with no value, and class 0, are not counted.")
    kind = kept(st.radio, choice_name(path, "kind"))(
        _("Its values are"), kinds, int(not hazard.whole_numbers), _, help=hint
    )
    bands = _numbers(_("Limits of the bands"), DEPTHS, ["0", "0.5", "1", "2"], path) if kind != kinds[0] else []
    return _counted((run.folder, hazard, bands), partial(in_raster, run, hazard, bands))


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
    """The last count, made again only when its inputs or its labels' language change."""
    inputs = (*inputs, current_language())
    if st.session_state.get("exposure", [None])[0] != inputs:
        with st.spinner(_("Counting people")):
            st.session_state["exposure"] = (inputs, count())
    return st.session_state["exposure"][1]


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
        if "change" in total:
            hint = _("Since before the adjustment.")
            st.metric(_("Change"), format(total["change"], "+z,.0f"), help=hint, width="content")
        hint = _("{share}% of all who are mapped.", share=number(100 - 100 * total["people"] / max(everyone, 1), 1))
        st.metric(_("Everyone else"), number(everyone - total["people"]), help=hint, width="content")
    for caution in exposure.cautions:
        st.info(caution)


def _map(exposure: Exposure) -> None:
    who = session.who()
    units = group_counts(exposure.tables["unit"], who).round({"people": 0})
    tooltips = [
        _("{name}\n{people} people, {share}% of the unit", name=name, people=number(people), share=number(share))
        for name, people, share in zip(units["name"], units["people"], units["share_pct"], strict=True)
    ]
    title = (
        _("{group}, in each census unit", group=group_label(who)) if who else _("People counted in each census unit")
    )
    scale = quantile_scale(title, units["people"])
    shapes = exposure.run.shapes().geometry
    layers = [shape_layer(shapes[units.index], tooltips, units["people"], scale)] if tooltips else []
    if exposure.zones is not None:
        layers.append(shape_layer(exposure.zones, colour="#d55e00", weight=2))
    if layers:
        show_map(
            f"exposure:{session.need_slug()}",
            [shape_layer(shapes, weight=0.3), *layers],
            height=380,
            focus=layers[0].bounds,
        )


def _tables(exposure: Exposure) -> None:
    names = [name for name in exposure.tables if name != "total"]
    with st.container(horizontal=True, vertical_alignment="center"):
        file_name = f"people-in-{Path(exposure.source).stem}.xlsx"
        download(_("Download as Excel"), file_name, partial(write_exposure, exposure), primary=True)
        name = kept(st.segmented_control, "query/table")(
            _("Table"),
            names,
            default=names[0],
            format_func=lambda name: _(TABLES[name]),
            required=True,
            label_visibility="collapsed",
        )
    whole = dict.fromkeys(["population", "people", "low", "high", "change", *exposure.run.record.counts], 0)
    table(labelled(exposure.tables[name].round(whole | {"share_pct": 1, "covered_share": 2})))
