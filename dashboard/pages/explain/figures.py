"""The Plotly figures that several parts of the page share."""

from collections.abc import Iterable
from html import escape

import pandas as pd
import plotly.graph_objects as go

from dashboard.maps import ACCENT
from popengine.analysis.explain import drivers
from popengine.messages import _
from popengine.outputs.maps import DIVERGING

LOW, HIGH, MUTED = DIVERGING[0], DIVERGING[-1], "#b4c0c9"
ROW_PIXELS = 28


def texts(labels: Iterable[object]) -> list[str]:
    """Labels as they were typed, which Plotly would otherwise read as HTML."""
    return [escape(str(label), quote=False) for label in labels]


def rows(labels: Iterable[object], axis: str, *traces: go.Bar | go.Scatter) -> go.Figure:
    """A figure with a labelled row for each whole number of `y`, from the top down."""
    names = texts(labels)
    figure = go.Figure(traces, {"height": 95 + ROW_PIXELS * len(names), "showlegend": False})
    figure.update_xaxes(title=axis, showgrid=True, zeroline=True)
    return figure.update_yaxes(
        tickvals=list(range(len(names))), ticktext=names, range=[len(names) - 0.5, -0.5], showgrid=False, zeroline=False
    )


def bars(values: pd.Series, axis: str, colour: str | Iterable[str] = ACCENT) -> go.Figure:
    """A bar for each label of the index."""
    bar = go.Bar(x=values, orientation="h", marker_color=colour, width=0.65, hovertemplate="%{x:.3~r}<extra></extra>")
    return rows(values.index, axis, bar)


def labelled_bars(values: pd.Series, axis: str, text: str) -> go.Figure:
    """Bars with their values written beside them, by a Plotly template."""
    return (
        bars(values, axis)
        .update_traces(texttemplate=text, textposition="outside", cliponaxis=False)
        .update_xaxes(range=[0, 1.1 * values.max()])
    )


def beeswarm(values: pd.DataFrame, labels: pd.Index) -> go.Figure:
    points = drivers.swarm(values, labels)
    key = {"tickvals": [0, 1], "ticktext": [_("low"), _("high")], "thickness": 8, "outlinewidth": 0}
    scale = {"colorscale": [LOW, "#c3b6d0", HIGH], "cmin": 0, "cmax": 1, "colorbar": key}
    dots = go.Scatter(
        x=points.shap,
        y=points.height,
        mode="markers",
        marker={"color": points.level, "size": 5, **scale},
        customdata=points.value,
        hovertemplate="%{customdata:,.3~r} → %{x:+.3f}<extra></extra>",
    )
    return rows(labels, _("SHAP value: fewer people ← → more people"), dots)
