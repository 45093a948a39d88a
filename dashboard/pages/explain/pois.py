"""How the Yuxi method chose and weighed its points of interest."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard.maps import ACCENT
from dashboard.pages.explain.figures import HIGH, LOW, MUTED, bars, texts
from dashboard.pages.explain.trials import STAR
from dashboard.widgets.display import chart, section
from popengine.analysis.explain import category_label
from popengine.messages import _
from popengine.runs import Run


def show_places(run: Run) -> None:
    ranking = run.sql("FROM poi_ranking").set_index("category").rename(category_label)
    left, right = st.columns(2)
    with left:
        section(
            _("Which categories tell of people"),
            _("The coloured ones were kept: at most ten, leaving out near copies of a better one."),
        )
        chart(
            bars(
                ranking.importance, _("Random-forest importance"), [ACCENT if kept else MUTED for kept in ranking.kept]
            )
        )
        st.subheader(_("Their shares in the merged density"), anchor=False)
        chart(bars(ranking.weight[ranking.kept].sort_values(ascending=False), _("Weight")))
    with right:
        section(
            _("Which categories go together"),
            _("Correlation between their counts in the census units. Above 0.95, one is left out."),
        )
        chart(_matrix(run.sql("FROM poi_correlation")))
        st.subheader(_("How far their pull reaches"), anchor=False)
        chart(_radius_curve(run.sql("FROM poi_radius")))


def _matrix(pairs: pd.DataFrame) -> go.Figure:
    heat = go.Heatmap(
        x=texts(pairs.other.map(category_label)),
        y=texts(pairs.category.map(category_label)),
        z=pairs.r,
        zmin=-1,
        zmax=1,
        colorscale=[LOW, "white", HIGH],
        colorbar={"thickness": 8, "outlinewidth": 0},
        hovertemplate="%{x}, %{y}: %{z:.2f}<extra></extra>",
    )
    axis = {"type": "category", "dtick": 1, "showgrid": False}
    height = bars(pairs.r.groupby(pairs.category).size(), "").layout.height
    return go.Figure(heat, {"xaxis": axis, "yaxis": axis | {"autorange": "reversed"}, "height": height})


def _radius_curve(radii: pd.DataFrame) -> go.Figure:
    best = radii[radii.best]
    curve = go.Scatter(x=radii.radius_m, y=radii.r, line_color=ACCENT, hovertemplate="%{x} m: %{y:.3f}<extra></extra>")
    star = go.Scatter(x=best.radius_m, y=best.r, mode="markers", marker=STAR, hoverinfo="skip")
    titles = {"xaxis_title": _("Kernel radius, m"), "yaxis_title": _("Correlation with log population")}
    return go.Figure([curve, star], titles | {"height": 340, "showlegend": False})
