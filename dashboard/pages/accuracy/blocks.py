"""The report's blocks on screen, where tables sort and maps and plots can be explored."""

import html

import numpy as np
import streamlit as st

from dashboard import session
from dashboard.maps import shape_layer, show_map
from dashboard.widgets.display import chart, plain, table
from popengine.messages import _
from popengine.outputs.report.blocks import AreaMap, Block, Figures, Plot, Plots, Points, Table, Text

ICONS = {
    "good": ":green[:material/check_circle:]",
    "level": ":orange[:material/drag_handle:]",
    "bad": ":red[:material/cancel:]",
    "note": ":gray[:material/info:]",
}
PLOTS_ACROSS = 3


def show_blocks(blocks: list[Block]) -> None:
    for block in blocks:
        match block:
            case Text():
                (st.caption if block.small else st.markdown)(plain(block.text))
            case Points():
                st.markdown("  \n".join(f"{ICONS[tone]} {plain(text)}" for tone, text in block.items))
            case Figures():
                for column, (label, value) in zip(st.columns(len(block.numbers)), block.numbers.items(), strict=True):
                    column.metric(label, value)
            case Table():
                _show_table(block)
            case Plots():
                _show_plots(block)
            case AreaMap():
                layer = shape_layer(block.shapes, block.tooltips, block.values, block.scale, weight=0.5)
                show_map(f"errors:{session.current_slug()}", [layer])


def _show_table(block: Table) -> None:
    columns = {
        title: st.column_config.NumberColumn(
            format=f"%,.{block.decimals.get(title, 0)}f", help=block.meanings.get(title)
        )
        for title in block.frame.select_dtypes("number")
    }
    table(block.frame, column_config=columns, height="content")


def _show_plots(block: Plots) -> None:
    for start in range(0, len(block.plots), PLOTS_ACROSS):
        for number, (column, plot) in enumerate(
            zip(st.columns(PLOTS_ACROSS), block.plots[start:], strict=False), start
        ):
            with column, st.container(gap=None):
                st.markdown(f"**{plain(plot.title)}**  \n:gray[{plain(plot.subtitle)}]")
                _show_plot(block, plot, key=f"plot-{number}")


def _show_plot(block: Plots, plot: Plot, key: str) -> None:
    import plotly.graph_objects as go

    ends = np.array([0, block.limit])
    lines = [
        (ends, {"color": "#7a8793", "dash": "dash", "width": 1}),
        (plot.intercept + plot.slope * ends, {"color": "#e69f00"}),
    ]
    dots = go.Scatter(
        x=block.counted,
        y=plot.estimated,
        text=[html.escape(name) for name in block.names],
        mode="markers",
        marker={"size": 5, "opacity": 0.7},
        hovertemplate=f"%{{text}}<br>{_('Counted')} %{{x:,.0f}}<br>{_('Estimated')} %{{y:,.0f}}<extra></extra>",
    )
    figure = go.Figure(
        [dots, *(go.Scatter(x=ends, y=y, mode="lines", line=line, hoverinfo="skip") for y, line in lines)]
    )
    axis = {"range": ends, "tickformat": ",", "nticks": 5, "showgrid": True}
    figure.update_layout(
        height=290, showlegend=False, xaxis=axis | {"title": _("Counted")}, yaxis=axis | {"title": _("Estimated")}
    )
    chart(figure, key)
