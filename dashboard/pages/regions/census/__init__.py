"""The Census tab: whether everyone has a place, and the join on a map and in a table."""

from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from dashboard.maps import shape_layer, show_map
from dashboard.pages.regions.census import adding, file_choices, row_decisions
from dashboard.pages.regions.forms import Editor
from dashboard.pages.regions.next_step import offer_run
from dashboard.reading import reading_of
from dashboard.widgets.display import number, plain, problem, table
from popengine.inputs.census import Join
from popengine.inputs.questions import Question
from popengine.messages import N_, _
from popengine.outputs.maps import Scale
from popengine.workspace.editing import Review

STATUSES = {
    "unplaced": N_("No boundary"),
    "no_count": N_("No count"),
    "left_out": N_("Left out"),
    "matched": N_("Matched"),
    "subtotal": N_("Subtotal or part"),
}


def show(editor: Editor) -> None:
    review = reading_of(editor.region)
    joins = review.joined.joins
    editor = replace(editor, number=_choose_level(editor, joins))
    join = joins[editor.number] if editor.number < len(joins) else None
    _verdict(editor, review, join)
    if join:
        _figures(join)
        _map_and_rows(editor, join)
        notes = review.census.decisions if review.census else review.joined.notes
        if notes:
            with st.expander(
                _("Decisions and repairs, as the report will list them ({count})", count=len(notes)), len(notes) < 9
            ):
                st.markdown("\n".join(f"- {plain(note)}" for note in notes[:200]))
    sections = {
        "matches": (
            _("Change a match"),
            partial(row_decisions.by_hand, editor, join) if join and not join.unplaced_people else None,
        ),
        "choices": (_("How the files were read"), partial(file_choices.show, editor, join)),
        "files": (_("Replace the census, or add a level"), partial(adding.change_files, editor)),
    }
    for name, (title, content) in sections.items():
        is_needed = name == "choices" and join is None
        if content and (box := st.expander(title, is_needed, key=f"{name}:{is_needed}", on_change="rerun")).open:
            with box:
                content()


def _choose_level(editor: Editor, joins: tuple[Join, ...]) -> int:
    """Opens on the first level that needs attention, else the finest."""
    files = [level.counts_file.name for level in editor.region.census[: len(joins) + 1]]
    if len(files) == 1:
        return 0
    return st.segmented_control(
        _("Census level, coarsest first"),
        range(len(files)),
        default=next(
            (at for at, join in enumerate(joins) if join.unplaced_people or len(join.uncounted)), len(files) - 1
        ),
        format_func=lambda at: plain(files[at]),
        required=True,
        key=f"level:{editor.slug}:{files}",
    )


def _verdict(editor: Editor, review: Review, join: Join | None) -> None:
    if census := review.census:
        with st.container(horizontal=True, vertical_alignment="center"):
            people, units = number(review.people), number(len(census.units))
            st.success(
                _("Ready: {people} people in {units} units.", people=people, units=units), icon=":material/check:"
            )
            offer_run(editor)
        if not editor.region.layers:
            st.caption(
                _("With no layers, people are spread evenly. Add some under Layers or Open data for a better map.")
            )
    elif join and join.unplaced_people:
        row_decisions.show(editor, join)
    elif isinstance(review.error, Question) and join is None:
        editor.ask(review.error)
    else:
        problem(review.error)
        if join and len(join.uncounted):
            row_decisions.offer_to_leave_out(editor, join.uncounted)


def _figures(join: Join) -> None:
    unplaced, sums = join.having("unplaced"), join.having("subtotal").dropna(subset="rows_sum")
    matched, spare = join.units["population"].sum(), len(join.places_without_row)
    figures = {
        _("Matched units"): (len(join.units), _("{people} people", people=number(matched))),
        _("Rows without a boundary"): (len(unplaced), _("{people} people", people=number(join.unplaced_people))),
        _("Boundaries without a row"): (spare, _("shown as no data")),
    }
    if len(sums):
        total = sums.loc[sums["population"].idxmax()]
        summed = _("its rows sum to {people}", people=number(total["rows_sum"]))
        figures[_("The table's own total")] = total["population"], summed
    for column, (label, (value, remark)) in zip(st.columns(4), figures.items(), strict=False):
        with column.container(gap=None):
            st.metric(label, number(value))
            st.caption(remark)


def _map_and_rows(editor: Editor, join: Join) -> None:
    left, right = st.columns(2)
    units, spare = join.units, join.places_without_row
    with left:
        tips = units["name"] + "\n" + units["population"].map(lambda count: _("{people} people", people=number(count)))
        shapes = pd.concat([units.geometry, spare.geometry])
        tips = [*tips, *(row_decisions.labels(spare) + "\n" + _("No row"))]
        fills = Scale("", (0.5,), ("#a9c9f0", "#ee9447"))
        layer = shape_layer(shapes, tips, [0] * len(units) + [1] * len(spare), fills, weight=0.6)
        show_map(f"join:{editor.slug}:{editor.level.boundaries}", [replace(layer, scale=None)], height=380)
        st.caption(_(":blue[■] Matched  :orange[■] Boundary without a row"))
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
    with right:
        rows_tab, spare_tab = st.tabs([_("Rows"), _("Boundaries without a row")])
        with rows_tab:
            table(pd.DataFrame(shown).loc[:, lambda frame: frame.ne("").any()], height=350)
        with spare_tab:
            table(pd.DataFrame({_("Name"): spare["name"], _("Parent"): spare["parent"], _("Code"): spare["id"]}))
