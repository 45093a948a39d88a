"""The Census tab: whether everyone has a place, and the choices that settle it."""

import streamlit as st

from dashboard.pages.regions.census import age_and_sex, file_choices, join_view, part_to_use, replacing, row_decisions
from dashboard.pages.regions.census.shown_level import ShownLevel
from dashboard.pages.regions.editor import Editor
from dashboard.pages.regions.forms import digest
from dashboard.widgets.display import number, plain, problem
from dashboard.widgets.inputs import expander, kept
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.workspace.editing import Review, how_counted

MOST_NOTES_OPEN = 8
MOST_NOTES = 200


def show(editor: Editor) -> None:
    review = editor.review()
    level = _choose_level(editor, review)
    join = level.join
    # One part of the table may have none of the rows that lack a boundary, so that choice then comes first.
    above = st.container()
    _verdict(level, review)
    if join:
        left, right = (above if join.unplaced_people else st).columns(2)
        with left:
            part_to_use.show(level, join, review)
        with right:
            age_and_sex.offer_groups(level, join)
        join_view.show(level, join)
        _notes(review)
        if not join.unplaced_people and (box := expander(_("Change a match"), "regions/matches")):
            with box:
                row_decisions.by_hand(level, join)
    asked = review.error.key if isinstance(review.error, Question) else None
    if box := expander(_("Groups and further counts"), "regions/groups", asked in ("counts", "groups")):
        with box:
            age_and_sex.edit_groups(level)
    if box := expander(_("How the files were read"), f"regions/choices/{join is None}", join is None):
        with box:
            file_choices.show(level.form, level.understood, join)
    if box := expander(_("Replace the census, or add a level"), "regions/replace"):
        with box:
            replacing.show(level, review)


def _choose_level(editor: Editor, review: Review) -> ShownLevel:
    """Opens on the first level that needs attention, else the finest."""
    levels = range(min(len(editor.region.census), len(review.joined.joins) + 1))
    chosen = levels[-1]
    if len(levels) > 1:
        first_open = review.first_open_level
        files = [(level.table, level.boundaries) for level in editor.region.census]
        chosen = kept(st.segmented_control, f"regions/level/{digest(files, first_open)}")(
            _("Census level, coarsest first"),
            levels,
            default=chosen if first_open is None else first_open,
            format_func=lambda at: plain(review.level_title(at)),
            required=True,
        )
    return ShownLevel(editor, chosen, review.join(chosen))


def _verdict(level: ShownLevel, review: Review) -> None:
    join = level.join
    if census := review.census:
        people, units = number(review.people), number(len(census.units))
        lines = [_("Ready: {people} people in {units} units.", people=people, units=units)]
        if join and join.level.population:
            lines.append(f":small[{plain(how_counted(join.level, level.editor.region.year))}]")
        st.success("  \n".join(lines), icon=":material/check:")
        level.editor.offer_run()
        if not level.editor.region.layers:
            st.caption(
                _("With no layers, people are spread evenly. Add some under Layers or Open data for a better map.")
            )
    elif join and join.unplaced_people:
        row_decisions.settle_unplaced(level, join)
    elif isinstance(review.error, Question):
        unread = min(len(review.joined.joins), len(level.editor.region.census) - 1)
        ShownLevel(level.editor, unread, None).form.ask(review.error)
    else:
        problem(review.error)
        if join and len(join.uncounted):
            row_decisions.settle_uncounted(level, join)


def _notes(review: Review) -> None:
    notes = review.census.decisions if review.census else review.joined.notes
    title = _("Decisions and repairs, as the report will list them ({count})", count=len(notes))
    if notes and (box := expander(title, "regions/notes", len(notes) <= MOST_NOTES_OPEN)):
        box.markdown("\n".join(f"- {plain(note)}" for note in notes[:MOST_NOTES]))
