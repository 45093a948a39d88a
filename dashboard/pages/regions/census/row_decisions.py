"""What to do with rows that have no boundary. Nothing is applied until the planner says so."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.pages.regions.forms import Editor
from dashboard.widgets.display import number, table
from popengine.inputs.census import Join, references
from popengine.messages import _
from popengine.workspace.editing import decided


def show(editor: Editor, join: Join) -> None:
    unplaced = join.having("unplaced")
    likely = unplaced.dropna(subset="suggestion")
    st.warning(
        _(
            "{people} people have no boundary yet. Match their rows, merge them into a unit, or leave them out.",
            people=number(join.unplaced_people),
        )
    )
    if len(likely):
        boundaries = labels(join.places)
        suggested = {
            _("Row"): labels(likely),
            _("People"): likely["population"],
            _("Suggested boundary"): likely["suggestion"].map(references(join.places)).map(boundaries),
        }
        table(pd.DataFrame(suggested), height="content" if len(likely) < 8 else 250)
    with st.container(horizontal=True):
        if len(likely):
            matches = {row.key: [row.suggestion] for row in likely.itertuples()}
            label = _("Accept these suggestions ({count})", count=len(likely))
            st.button(label, type="primary", on_click=_decide, args=(editor, matches), kwargs={"matches": matches})
        with st.popover(_("Leave out all these people"), key=editor.key("all")):
            st.write(
                _("The map will lack {people} people, and the report will say so.", people=number(join.unplaced_people))
            )
            offer_to_leave_out(editor, unplaced)
    with st.expander(_("Decide one row at a time"), likely.empty, key=f"by-hand:{likely.empty}"):
        by_hand(editor, join)


def offer_to_leave_out(editor: Editor, rows: pd.DataFrame) -> None:
    keys = list(rows["key"])
    st.button(_("Leave them out"), on_click=_decide, args=(editor, keys), kwargs={"leave_out": keys})


def by_hand(editor: Editor, join: Join) -> None:
    rows = pd.concat([join.having(status) for status in ("unplaced", "no_count", "left_out", "matched", "subtotal")])
    places = join.places.sort_values("unit", key=lambda unit: unit >= 0, kind="stable")
    row_labels = labels(rows) + " · " + rows["population"].map(number)
    place_labels = dict(
        zip(
            places["key"],
            labels(places) + places["unit"].lt(0).map({True: " · " + _("no row"), False: ""}),
            strict=True,
        )
    )
    left, right = st.columns(2)
    row = rows.loc[left.selectbox(_("Row"), rows.index, format_func=row_labels.get, key=editor.key("row"))]
    key, is_sum = row["key"], row["status"] == "subtotal"
    now = places["key"][
        (places["unit"] == row["unit"]) & (places["unit"] >= 0)
        | (places.index == references(places).get(row["suggestion"]))
    ]
    chosen = right.multiselect(
        _("Its boundaries"),
        place_labels,
        list(now),
        format_func=place_labels.__getitem__,
        placeholder=_("Type to search"),
        help=_("Choose several if the row covers several. Choose one that already has a row to merge the two."),
        disabled=is_sum,
        key=editor.key(f"boundaries of {key}"),
    )
    actions: dict[str, tuple[bool, dict[str, Any]]] = {
        _("Match"): (bool(chosen) and not is_sum, {"matches": {key: chosen}}),
        _("Leave out"): (not is_sum, {"leave_out": [key]}),
        _("Not a subtotal") if is_sum else _("It is a subtotal"): (
            bool(editor.level.table),
            {"subtotals": {key: not is_sum}},
        ),
        _("Undo my decision"): (key in {*editor.level.matches, *editor.level.leave_out, *editor.level.subtotals}, {}),
    }
    with st.container(horizontal=True):
        for label, (enabled, decision) in actions.items():
            st.button(label, disabled=not enabled, on_click=_decide, args=(editor, [key]), kwargs=decision)
        level = editor.level
        if level.matches or level.leave_out or level.subtotals:
            with st.popover(_("Undo all decisions"), key=editor.key("undo")):
                blank: dict[str, Any] = {"matches": {}, "leave_out": (), "subtotals": {}}
                st.button(_("Undo them all"), on_click=editor.choose, kwargs=blank)


def labels(frame: pd.DataFrame) -> pd.Series:
    """Rows or boundaries as a planner knows them: by name, with the parent and code that tell namesakes apart."""
    details = (frame["parent"] + " " + frame["key"].mask(frame["key"] == frame["name"], "")).str.strip()
    return (frame["name"] + " (" + details + ")").mask(details == "", frame["name"]).mask(frame["name"] == "", details)


def _decide(editor: Editor, keys: Iterable[str], **decision: Any) -> None:
    editor.choose(**decided(editor.level, keys, **decision))
