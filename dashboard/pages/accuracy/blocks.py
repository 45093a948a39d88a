"""The report's blocks on screen, where tables sort and maps and plots can be explored."""

import streamlit as st

from dashboard import session
from dashboard.maps import shape_layer, show_map
from dashboard.widgets.display import plain, table
from popengine.outputs.report import AreaMap, Block, Figures, Plots, Points, Table, Text, svg_of

ICONS = {
    "good": ":green[:material/check_circle:]",
    "level": ":orange[:material/drag_handle:]",
    "bad": ":red[:material/cancel:]",
    "note": ":gray[:material/info:]",
}
CHART_PX = 900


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
                st.image(svg_of(block), width=CHART_PX)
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
