"""What a search for parameters tried, and what it chose."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard.maps import ACCENT
from dashboard.pages.explain.figures import HIGH, MUTED
from dashboard.widgets.display import chart, table
from popengine.messages import N_, _
from popengine.methods import PARAMETER_LABELS, member_label
from popengine.runs import Run

COLUMNS = {"learner": N_("Learner"), **PARAMETER_LABELS, "rmse": N_("Error (RMSE)")}
STAR = {"symbol": "star", "size": 15, "color": HIGH, "line": {"color": "white", "width": 1}}


def show_search(run: Run) -> None:
    trials = run.sql("FROM search")
    trials["learner"] = trials.learner.map(member_label)
    st.caption(
        _("Each setting was scored by cross-validation. A star marks the one with the least error, which was used.")
    )
    best = trials[trials.best].reindex(columns=list(COLUMNS)).dropna(axis=1, how="all").round(3)
    table(best.rename(columns=lambda key: _(COLUMNS[key])))
    is_grid = run.record.region.model.search.kind == "grid"
    learners = trials.groupby("learner", sort=False)
    columns = st.columns(min(3, learners.ngroups))
    for number, (learner, own) in enumerate(learners):
        figure = _heat_map(own) if is_grid else _curve(own)
        with columns[number % len(columns)]:
            chart(figure.update_layout(title=str(learner), height=300, showlegend=False))


def _heat_map(trials: pd.DataFrame) -> go.Figure:
    best = trials[trials.best]
    # The first few trees are so bad that they would take up the whole scale.
    scale = {"zmin": trials.rmse.min(), "zmax": trials.rmse.quantile(0.9), "colorscale": [ACCENT, "#f3f6f8"]}
    heat = go.Heatmap(
        x=trials.trees,
        y=trials.depth,
        z=trials.rmse,
        colorbar={"thickness": 8, "outlinewidth": 0, "title": "RMSE"},
        hovertemplate="%{x} × %{y}: %{z:.4f}<extra></extra>",
        **scale,
    )
    star = go.Scatter(x=best.trees, y=best.depth, mode="markers", cliponaxis=False, marker=STAR, hoverinfo="skip")
    return go.Figure(
        [heat, star],
        {
            "xaxis": {"title": _("Trees"), "range": [trials.trees.min() - 0.5, trials.trees.max() + 0.5]},
            "yaxis": {"title": _("Depth"), "dtick": 1, "showgrid": False},
        },
    )


def _curve(trials: pd.DataFrame) -> go.Figure:
    best = trials[trials.best]
    traces = [
        go.Scatter(x=trials.trial, y=trials.rmse, mode="markers", marker_color=MUTED, hoverinfo="y"),
        go.Scatter(
            x=trials.trial,
            y=trials.rmse.cummin(),
            mode="lines",
            line={"color": ACCENT, "shape": "hv"},
            hoverinfo="skip",
        ),
        go.Scatter(x=best.trial, y=best.rmse, mode="markers", marker=STAR, hoverinfo="y"),
    ]
    return go.Figure(traces, {"xaxis_title": _("Trial"), "yaxis_title": _("Error (RMSE)")})
