"""A query's answer as a table, a chart or a map, with its download."""

import html
from collections.abc import Mapping
from pathlib import Path

import geopandas as gpd
import pandas as pd
import streamlit as st

from dashboard.maps import ACCENT, shape_layer, show_map
from dashboard.widgets.display import chart, number, problem, table
from dashboard.widgets.downloads import download
from popengine.analysis.sql import answer
from popengine.errors import PopEngineError
from popengine.messages import N_, _
from popengine.outputs.export import LABELS, write_csv
from popengine.outputs.maps import quantile_scale
from popengine.runs import Run

SHOWN_ROWS = 5_000
SHOWN_CHARACTERS = 300
BARS = 30
POSITIONS = ("unit", "row", "col", "x", "y", "lon", "lat", "level", "parent")


def show_answer(runs: Mapping[str, Run], sql: str, key: str) -> None:
    """Ready-made answers get plain column names. The console's keep those of the SQL."""
    names = {name: _(label) for name, label in LABELS.items()} if key == "ready" else {}
    try:
        with st.spinner(_("Asking the database")):
            frame = _first_rows(runs, sql, tuple((name, str(run.folder)) for name, run in runs.items()))
    except PopEngineError as error:
        st.session_state.pop(f"{key}-sql", None)  # Or each visit to the page would wait for it to fail again.
        reason, _gap, place = str(error).partition("\n\n")
        problem(reason)
        if place:
            st.code(place, None)
        return
    if frame.empty:
        st.info(_("The answer has no rows."))
        return
    figures = [name for name in frame.select_dtypes("number") if name not in POSITIONS]
    placed = "unit" in frame or {"lon", "lat"} <= set(frame.select_dtypes("number"))
    views = [N_("Table"), *[N_("Chart")] * bool(figures), *[N_("Map")] * bool(figures and placed)]
    with st.container(horizontal=True, vertical_alignment="center"):
        view = st.segmented_control(
            _("Show as"),
            views,
            default="Table",
            required=True,
            format_func=_,
            key=f"{key}-{len(views)}",
            label_visibility="collapsed",
        )
        if view != "Table":
            titles = {names.get(name, name): name for name in figures}
            title = st.selectbox(_("Figure"), titles, key=f"{key}-figure", label_visibility="collapsed", width=200)
        st.caption(_count(frame), width="stretch")
        download(
            _("Download the answer"),
            f"{key}-answer.csv",
            lambda path: _write(runs, sql, path),
            help=_("All rows, as CSV for Excel."),
        )
    frame = frame.head(SHOWN_ROWS)
    if view == "Table":
        degrees = {name: st.column_config.NumberColumn(format="%.5f") for name in ("lon", "lat")}
        shown = frame.drop(columns="unit", errors="ignore") if names else frame
        table(shown.rename(columns=names), column_config={names.get(name, name): degrees[name] for name in degrees})
    elif view == "Chart":
        _chart(frame, titles[title], title, key)
    else:
        _map(next(iter(runs.values())), frame, titles[title], title, key)


@st.cache_data(max_entries=32, show_spinner=False)
def _first_rows(_runs: Mapping[str, Run], sql: str, folders: tuple[tuple[str, str], ...]) -> pd.DataFrame:
    """Cached by the runs' `folders`, since a run never changes."""
    with answer(_runs, sql, rows=SHOWN_ROWS + 1) as rows:
        frame = rows.read_pandas()
    return frame.assign(**{name: text.str[:SHOWN_CHARACTERS] for name, text in frame.select_dtypes("str").items()})


def _write(runs: Mapping[str, Run], sql: str, path: Path) -> None:
    with answer(runs, sql) as rows:
        write_csv(rows, path)


def _count(frame: pd.DataFrame) -> str:
    if len(frame) > SHOWN_ROWS:
        return _("The first {rows} rows. The download has them all.", rows=number(SHOWN_ROWS))
    return _("Rows: {rows}", rows=number(len(frame)))


def _names(frame: pd.DataFrame, figure: str) -> pd.Series:
    """What to call each row: its name, or else its first other column."""
    column = next(
        (name for name in ("name", *frame.select_dtypes("str"), *frame) if name in frame and name != figure), figure
    )
    return frame[column].astype("str").fillna("")


def _chart(frame: pd.DataFrame, figure: str, title: str, key: str) -> None:
    import plotly.graph_objects as go

    shown = frame.head(BARS)
    names = [html.escape(name) for name in _names(shown, figure)]
    bars = go.Figure(go.Bar(y=shown[figure], hovertext=names, hoverinfo="text+y", marker_color=ACCENT), {"height": 400})
    bars.update_xaxes(tickvals=list(range(len(shown))), ticktext=names)
    chart(bars.update_yaxes(title=html.escape(title), tickformat=",~f"), f"{key}-chart")
    if len(frame) > BARS:
        st.caption(_("The chart shows the first {rows} rows.", rows=BARS))


def _map(run: Run, frame: pd.DataFrame, figure: str, title: str, key: str) -> None:
    units = run.shapes()
    if {"lon", "lat"} <= set(frame.select_dtypes("number")):
        frame = frame[frame["lon"].between(-360, 360) & frame["lat"].between(-90, 90)]
        shapes = gpd.GeoSeries.from_xy(frame["lon"], frame["lat"], crs=4326)
        near = units[units.index.isin(units.sindex.query(shapes.to_crs(units.crs), "intersects")[1])]
        outlines = [shape_layer(near, names=near["name"])] if len(near) else []
    else:
        shapes, outlines = units.geometry.reindex(frame["unit"]), []
    tooltips = [
        f"{name}\n{title}: {value:,.10g}"
        for name, value in zip(_names(frame, figure), frame[figure].astype(float), strict=True)
    ]
    layer = shape_layer(shapes, tooltips, frame[figure], quantile_scale(title, frame[figure]))
    show_map(f"{key}-map", [*outlines, layer], height=410, focus=layer.bounds)
