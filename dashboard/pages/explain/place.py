"""Why one census unit, or one cell, got its estimate."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard.maps import grid_layer, map_state, shape_layer, show_map
from dashboard.pages.explain.figures import HIGH, LOW, rows
from dashboard.widgets.display import chart, number, section
from popengine.analysis.explain import drivers
from popengine.messages import _
from popengine.methods import METHODS
from popengine.outputs.maps import cell_at
from popengine.runs import Run

SHOWN = 9


def show_place(run: Run) -> None:
    key = f"explain-{run.folder.parent.name}"
    state, layers = map_state(key), [grid_layer(run.grid)]
    left, right = st.columns(2)
    with right:
        if drivers.explains_units(run):
            units = run.shapes()
            unit = _show_unit(run, drivers.unit_at(units, *state.point) if state.point else None)
            layers.append(shape_layer(units[units.unit == unit], colour="#000000", weight=3))
        else:
            state.point = state.point or drivers.fullest_cell(run)
            _show_cell(run, state.point)
    with left:
        show_map(key, layers, click=True)


def _show_cell(run: Run, point: tuple[float, float] | None) -> None:
    from popengine.analysis.explain import explain_cell

    with st.spinner(_("Looking into the model…")):
        values = explain_cell(run, *point) if point else None
    if point is None or values is None:
        st.info(_("The model gave no weight to this place. Click a coloured cell."), icon=":material/ads_click:")
        return
    reading = _(
        "A census unit's people are shared among its cells by weight. Each bar multiplies the weight of a typical "
        "cell. Click the map to choose another."
    )
    section(_("Why this cell got {people} people", people=number(cell_at(run.grid, *point).value)), reading)
    chart(_factors(run, drivers.nearby_together(run, values.assign(row=0)).rename(columns={"label": "covariate"})))


def _show_unit(run: Run, clicked: int | None) -> int:
    units = drivers.explained_units(run)
    labels = units.name.str.cat(units.parent_name, " · ", na_rep="").str.removesuffix(" · ").to_dict()
    if clicked is not None and clicked not in labels:
        st.info(_("The model did not learn from this place: it is outside the census, or has no people."))
    unit = st.selectbox(
        _("Choose a census unit, or click the map"),
        labels,
        index=list(labels).index(clicked) if clicked in labels else 0,
        format_func=labels.__getitem__,
        key=f"unit-{clicked}",
    )
    chosen = units.loc[unit]
    if METHODS[run.record.region.model.method].predicts_counts:
        story = _("The model expects {typical} people in a typical unit and {predicted} here.", **_figures(chosen, 0))
    else:
        story = _(
            "The model expects {typical} people per hectare in a typical unit and {predicted} here.",
            **_figures(chosen, 1),
        )
    kept = _(
        "Each bar multiplies that expectation. The grid keeps the census count of {people}.",
        people=number(chosen.population),
    )
    st.caption(f"{story} {kept}")
    chart(_factors(run, drivers.unit_shap(run, int(chosen.row))))
    return unit


def _figures(unit: pd.Series, decimals: int) -> dict[str, str]:
    return {key: number(unit[key], decimals) for key in ("typical", "predicted")}


def _factors(run: Run, values: pd.DataFrame) -> go.Figure:
    shown = drivers.factors(run, values, SHOWN)
    labels = [
        label
        if pd.isna(value)
        else f"{label} = {number(value) if abs(value) >= 10 else format(round(value, 4), 'z.2g')}"
        for label, value in zip(shown.label, shown.value, strict=True)
    ]
    bar = go.Bar(
        x=shown.shap,
        orientation="h",
        width=0.65,
        marker_color=[HIGH if shap > 0 else LOW for shap in shown.shap],
        text=[f"×{factor:.2f}" for factor in shown.factor],
        textposition="outside",
        hoverinfo="skip",
    )
    margin = 0.3 * shown.shap.abs().max()
    ends = [min(shown.shap.min(), 0) - margin, max(shown.shap.max(), 0) + margin]
    return rows(labels, _("fewer people ← → more people"), bar).update_xaxes(
        range=ends, showticklabels=False, showgrid=False
    )
