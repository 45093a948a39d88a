"""The Census tab: whether everyone has a place, and the join on a map and in a table."""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.display import number, plain, table
from dashboard.maps import shape_layer, show_map
from dashboard.pages.regions import choices, decisions, upload
from dashboard.pages.regions.editing import Editor
from popengine.errors import PopEngineError
from popengine.inputs.census import Census, Joined, finished_census
from popengine.inputs.join import Join
from popengine.inputs.questions import Question
from popengine.messages import N_, _, current_language
from popengine.region import Region
from popengine.results.colours import Scale

STATUSES = {
    "unplaced": N_("No boundary"),
    "no_count": N_("No count"),
    "left_out": N_("Left out"),
    "matched": N_("Matched"),
    "subtotal": N_("Subtotal or part"),
}


@dataclass(frozen=True)
class Progress:
    """How far the census could be read."""

    joined: Joined
    census: Census | None = None
    error: PopEngineError | None = None


def show(editor: Editor) -> None:
    levels = editor.region.census
    changed = [
        path.stat().st_mtime for level in levels for path in (level.table, level.boundaries) if path and path.exists()
    ]
    with st.spinner(_("Reading the census…")):
        progress = _read(editor.region, (repr(levels), editor.region.year, changed, current_language()))
    joins = progress.joined.joins
    editor = replace(editor, number=_choose_level(editor, joins))
    join = joins[editor.number] if editor.number < len(joins) else None
    _verdict(editor, progress, join)
    if join:
        _figures(join)
        _map_and_rows(editor, join)
        notes = progress.census.decisions if progress.census else progress.joined.notes
        if notes:
            with st.expander(
                _("Decisions and repairs, as the report will list them ({count})", count=len(notes)), len(notes) < 9
            ):
                st.markdown("\n".join(f"- {plain(note)}" for note in notes[:200]))
    sections = {
        "matches": (
            _("Change a match"),
            partial(decisions.by_hand, editor, join) if join and not join.unplaced_people else None,
        ),
        "choices": (_("How the files were read"), partial(choices.show, editor, join)),
        "files": (_("Replace the census, or add a level"), partial(upload.change_files, editor)),
    }
    for name, (title, content) in sections.items():
        is_needed = name == "choices" and join is None
        if content and (box := st.expander(title, is_needed, key=f"{name}:{is_needed}", on_change="rerun")).open:
            with box:
                content()


@st.cache_resource(max_entries=8, show_spinner=False)
def _read(_region: Region, version: object) -> Progress:
    joined = Joined()
    try:
        for _level in _region.census:
            joined = joined.with_level(_region)
        return Progress(joined, finished_census(joined))
    except PopEngineError as error:
        return Progress(joined, error=error)


def _choose_level(editor: Editor, joins: tuple[Join, ...]) -> int:
    """Opens on the first level that needs attention, else the finest."""
    files = [(level.table or level.boundaries).name for level in editor.region.census[: len(joins) + 1]]
    if len(files) == 1:
        return 0
    return st.segmented_control(
        _("Census level, coarsest first"),
        range(len(files)),
        default=next((at for at, join in enumerate(joins) if join.unplaced_people), len(files) - 1),
        format_func=lambda at: plain(files[at]),
        required=True,
        key=f"level:{editor.slug}:{files}",
    )


def _verdict(editor: Editor, progress: Progress, join: Join | None) -> None:
    if census := progress.census:
        with st.container(horizontal=True, vertical_alignment="center"):
            people, units = number(census.units["population"].sum()), number(len(census.units))
            st.success(
                _("Ready: {people} people in {units} units.", people=people, units=units), icon=":material/check:"
            )
            if st.button(_("Make the map"), type="primary", icon=":material/play_arrow:"):
                name = _("{size} m grid", size=editor.region.cell_size_m)
                session.workspace().start_run(editor.slug, editor.region, name)
                session.select(editor.slug)
                st.switch_page(session.page("map"))
        if not editor.region.layers:
            st.caption(
                _("With no layers, people are spread evenly. Add some under Layers or Open data for a better map.")
            )
    elif join and join.unplaced_people:
        decisions.show(editor, join)
    elif isinstance(progress.error, Question) and join is None:
        choices.ask(editor, progress.error)
    else:
        st.error(plain(progress.error))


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
        tips = [*tips, *(decisions.labels(spare) + "\n" + _("No row"))]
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
