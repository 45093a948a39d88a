"""The report's blocks on screen, where tables sort and maps can be explored."""

import streamlit as st

from dashboard import session
from dashboard.maps import shape_layer, show_map
from dashboard.widgets.display import plain, table
from popengine.outputs.report import AreaMap, Block, Lead, Points, Table, Text, svg_of
from popengine.runs import Run

ICONS = {
    "good": ":green[:material/check_circle:]",
    "level": ":orange[:material/drag_handle:]",
    "bad": ":red[:material/cancel:]",
    "warning": ":orange[:material/warning:]",
    "note": ":gray[:material/info:]",
}
CHART_PX = 900


def show_blocks(run: Run, blocks: list[Block]) -> None:
    for block in blocks:
        match block:
            case Lead():
                st.markdown(f"##### {plain(block.text)}")
            case Text():
                (st.caption if block.small else st.markdown)(plain(block.text))
            case Points():
                st.markdown("  \n".join(f"{ICONS[tone]} {plain(text)}" for tone, text in block.items))
            case Table():
                _show_table(block)
            case AreaMap():
                layer = shape_layer(block.shapes, block.tooltips, block.values, block.scale, weight=0.5)
                show_map(f"errors:{session.current_slug()}", [layer])
            case _:
                st.image(svg_of(run, block), width=CHART_PX)


def _show_table(block: Table) -> None:
    columns = {
        title: st.column_config.NumberColumn(format=f"%,.{block.decimals.get(title, 0)}f")
        for title in block.frame.select_dtypes("number")
    }
    table(block.frame, column_config=columns, height="content")
    if block.notes:
        st.caption(plain("\n".join(block.notes)))
