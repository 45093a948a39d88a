"""What to do with rows that have no boundary or no count. Nothing is applied until the planner says so."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard.pages.regions.census import part_to_use
from dashboard.pages.regions.census.shown_level import ShownLevel
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain, table
from dashboard.widgets.inputs import expander, kept
from popengine.inputs.census import STATUSES, Join, references
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.workspace.editing import decided, row_labels

MOST_UNSCROLLED_ROWS = 12


def settle_unplaced(level: ShownLevel, join: Join) -> None:
    unplaced, people = join.having("unplaced"), number(join.unplaced_people)
    likely = unplaced.dropna(subset="suggestion")
    if join.suggested_area:
        st.warning(_("{people} people have no boundary: the table covers more than the boundaries do.", people=people))
    else:
        st.warning(
            _(
                "{people} people have no boundary yet. Match their rows, merge them into a unit, or leave them out.",
                people=people,
            )
        )
    if len(likely) and not join.suggested_area:
        suggested = {
            _("Row"): row_labels(likely),
            _("People"): likely["population"],
            _("Suggested boundary"): likely["suggestion"].map(references(join.places)).map(row_labels(join.places)),
        }
        table(pd.DataFrame(suggested), height="content" if len(likely) <= MOST_UNSCROLLED_ROWS else 400)
        if len(likely) > MOST_UNSCROLLED_ROWS:
            st.caption(_("Scroll the list to check all {count:,}.", count=len(likely)))
    with st.container(horizontal=True):
        part_to_use.offer_suggestion(level, join)
        if len(likely) and not join.suggested_area:
            matches = {row.key: [row.suggestion] for row in likely.itertuples()}
            accept = partial(level.choose, **decided(level.saved, matches, matches=matches))
            label = _("Accept these suggestions ({count})", count=len(likely))
            action(label, level.key("accept", matches), accept, type="primary")
        with st.popover(_("Leave out all these people"), key=level.key("leave-out-all", people)):
            st.write(_("The map will lack {people} people, and the report will say so.", people=people))
            _offer_to_leave_out(level, unplaced)
    if box := expander(_("Decide one row at a time"), "regions/by-hand", likely.empty and not join.suggested_area):
        with box:
            by_hand(level, join)


def settle_uncounted(level: ShownLevel, join: Join) -> None:
    with st.container(horizontal=True):
        if join.marks:
            as_zero = partial(level.choose, zero_marks=(*level.saved.zero_marks, *join.marks))
            action(_("“{marks}” means 0", marks=plain(some_of(join.marks))), level.key("zero", join.marks), as_zero)
        _offer_to_leave_out(level, join.uncounted)


def _offer_to_leave_out(level: ShownLevel, rows: pd.DataFrame) -> None:
    keys = list(rows["key"])
    leave_out = partial(level.choose, **decided(level.saved, keys, leave_out=True))
    action(_("Leave them out"), level.key("leave-out", keys), leave_out)


def by_hand(level: ShownLevel, join: Join) -> None:
    rows = pd.concat([join.having(status) for status in STATUSES if status != "outside"])
    shown = row_labels(rows) + " · " + rows["population"].map(number)
    left, right = st.columns(2)
    with left:
        # After each decision, the box moves on to the next row that needs one.
        name = level.key("regions/row", join.unplaced_people)
        row = rows.loc[kept(st.selectbox, name)(_("Row"), rows.index.tolist(), format_func=shown.get)]
    key, is_sum, saved = row["key"], row["status"] == "subtotal", level.saved
    with right:
        chosen = _choose_boundaries(level, join, row)
    decide = partial(decided, saved, [key])
    buttons = {
        "match": (_("Match"), bool(chosen) and not is_sum, decide(matches={key: chosen})),
        "leave-out": (_("Leave out"), not is_sum, decide(leave_out=True)),
        f"subtotal-{is_sum}": (
            _("Not a subtotal") if is_sum else _("It is a subtotal"),
            bool(saved.table),
            decide(subtotal=not is_sum),
        ),
        "undo": (_("Undo my decision"), key in {*saved.matches, *saved.leave_out, *saved.subtotals}, decide()),
    }
    with st.container(horizontal=True):
        for name, (label, is_possible, keys) in buttons.items():
            action(label, level.key(name, key), partial(level.choose, **keys), disabled=not is_possible)
        if saved.matches or saved.leave_out or saved.subtotals:
            with st.popover(_("Undo all decisions")):
                undo = partial(level.choose, matches={}, leave_out=(), subtotals={})
                action(_("Undo them all"), level.key("undo-all"), undo)


def _choose_boundaries(level: ShownLevel, join: Join, row: pd.Series) -> list[str]:
    """Starts with the row's present or suggested boundaries. Those that have no row come first."""
    places = join.places.sort_values("unit", key=lambda unit: unit >= 0, kind="stable")
    texts = row_labels(places).mask(places["unit"] < 0, row_labels(places) + " · " + _("no row"))
    place_labels = dict(zip(places["key"], texts, strict=True))
    is_own = (places["unit"] == row["unit"]) & (places["unit"] >= 0)
    present = list(places["key"][is_own | (places.index == references(places).get(row["suggestion"]))])
    return kept(st.multiselect, level.key("regions/boundaries", row["key"], present))(
        _("Its boundaries"),
        list(place_labels),
        present,
        format_func=place_labels.__getitem__,
        placeholder=_("Type to search"),
        help=_("Choose several if the row covers several. Choose one that already has a row to merge the two."),
        disabled=row["status"] == "subtotal",
    )
