"""Where every row of a level ended up: the ledger, a map of the join, and the rows themselves."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from dashboard.maps import shape_layer, show_map
from dashboard.pages.regions.census.shown_level import ShownLevel
from dashboard.widgets.display import number, table
from dashboard.widgets.inputs import show_tabs
from popengine.inputs.census import STATUSES, Join
from popengine.messages import N_, _
from popengine.outputs.maps import Scale
from popengine.workspace.editing import row_labels

MATCHED_AND_NOT = Scale("", (0.5,), ("#a9c9f0", "#ee9447"))


def show(level: ShownLevel, join: Join) -> None:
    _ledger(join)
    left, right = st.columns(2)
    with left:
        _map(level, join)
    with right:
        spare = join.places_without_row
        boundaries = pd.DataFrame({_("Name"): spare["name"], _("Parent"): spare["parent"], _("Code"): spare["id"]})
        tabs = {N_("Rows"): lambda: _rows(join), N_("Boundaries without a row"): lambda: table(boundaries)}
        show_tabs(tabs, "regions/join")


def _ledger(join: Join) -> None:
    """A figure for each outcome that holds people. The other rows are counted in a line below."""
    figures, others = [], []
    for entry in join.ledger:
        if entry.people > 0:
            rows = _("people in 1 row") if entry.rows == 1 else _("people in {count:,} rows", count=entry.rows)
            figures.append((entry.label, entry.people, rows))
        else:
            others.append(f"{entry.label}: {entry.rows:,}")
    if len(sums := join.having("subtotal").dropna(subset="rows_sum")):
        total = sums.loc[sums["population"].idxmax()]
        summed = _("its rows sum to {people}", people=number(total["rows_sum"]))
        figures.append((_("The table's own total"), total["population"], summed))
    with st.container(horizontal=True, gap="large", key="ledger"):
        for label, value, remark in figures:
            with st.container(gap=None, width="content"):
                st.metric(label, number(value), width="content")
                st.caption(remark, width="content")
    if others:
        st.caption(_("Other rows: {outcomes}", outcomes=" · ".join(others)))


def _map(level: ShownLevel, join: Join) -> None:
    units, spare = join.units, join.places_without_row
    people = units["population"].map(lambda count: _("{people} people", people=number(count)))
    tips = [*(units["name"] + "\n" + people), *(row_labels(spare) + "\n" + _("No row"))]
    shapes = pd.concat([units.geometry, spare.geometry])
    layer = shape_layer(shapes, tips, [0] * len(units) + [1] * len(spare), MATCHED_AND_NOT, weight=0.6)
    show_map(level.key("join", layer.bounds), [replace(layer, scale=None)], height=380)
    st.caption(_(":blue[■] Placed  :orange[■] Boundaries without a row, shown as no data: {count:,}", count=len(spare)))


def _rows(join: Join) -> None:
    order = {status: rank for rank, status in enumerate(STATUSES)}
    rows = join.rows.sort_values("status", key=lambda status: status.map(order), kind="stable")
    shown = {
        _("Row"): rows.index.astype("str"),
        _("Name"): rows["name"].mask(rows["name"] == "", rows["id"]),
        _("People"): rows["population"],
        _("Status"): rows["status"].map({status: _(label) for status, label in STATUSES.items()}),
        _("Parent"): rows["parent"],
        _("Code"): rows["id"],
    }
    table(pd.DataFrame(shown).loc[:, lambda frame: frame.ne("").any()], height=350)
