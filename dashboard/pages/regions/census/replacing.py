"""Replacing a level's files or adding a level: which level, what would change, and the way back."""

from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.pages.regions.census import file_choices
from dashboard.pages.regions.census.file_boxes import file_boxes
from dashboard.pages.regions.census.shown_level import ShownLevel
from dashboard.pages.regions.editor import Editor
from dashboard.pages.regions.forms import Form, digest
from dashboard.state import current_visit, forget, recall, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain, problem, table
from dashboard.widgets.inputs import kept
from dashboard.widgets.waiting import busy
from popengine.inputs.questions import Question
from popengine.messages import N_, _
from popengine.region import Region
from popengine.workspace.editing import (
    CensusUpload,
    Plan,
    Replacement,
    Review,
    file_names,
    may_hold_counts,
    previous_census,
    propose,
    remove_level,
    review_of,
    undo_replacement,
)

CHOICES = "regions/replacement/"
NOTABLE_CHANGE = 0.05
MOST_NEWS = 10
FATES = {
    "absent": N_("Dropped: it does not fit the new files"),
    "unproven": N_("Dropped: it was said of the old files"),
    "kept": N_("Kept"),
}


def show(level: ShownLevel, review: Review) -> None:
    editor = level.editor
    _offer_undo(editor)
    upload = CensusUpload(current_visit().visitor, editor.slug)
    file_boxes(upload)
    if upload.is_usable():
        # Other files, or another census to put them in, start the questions afresh.
        files = [(old.table, old.boundaries) for old in editor.region.census]
        name = CHOICES + digest(upload.files(), files)
        if plan := _ask_plan(name, editor.region, review, upload):
            _preview(f"{name}/{digest(plan.number, plan.replaces, plan.keeps_table)}", editor, upload, plan)
        return
    st.caption(_("Nothing changes until you have seen what would. Earlier runs stay as they are."))
    if len(editor.region.census) > 1:
        remove = partial(remove_level, session.workspace(), editor.slug, level.saved)
        action(_("Remove “{level}”", level=plain(review.level_title(level.number))), level.key("remove-level"), remove)


def _offer_undo(editor: Editor) -> None:
    workspace = session.workspace()
    if previous := previous_census(workspace, editor.slug):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            files = "; ".join(map(file_names, previous.census))
            st.info(plain(_("The census before the last change is kept for a week: {files}.", files=files)))
            undo = partial(undo_replacement, workspace, editor.slug)
            action(_("Go back to it"), f"undo:{digest(editor.slug, previous.census)}", undo, icon=":material/undo:")


def _ask_plan(name: str, region: Region, review: Review, upload: CensusUpload) -> Plan | None:
    """None until every question has an answer."""
    files, places = upload.files(), {}
    for at in range(len(region.census)):
        title = plain(review.level_title(at))
        if "boundaries" in files:
            places[f"add {at}"] = _("Add as a coarser level, above “{level}”", level=title)
        places[f"replace {at}"] = _("Replace “{level}”", level=title)
    if "boundaries" in files:
        places[f"add {len(region.census)}"] = _("Add as the finest level")
    place = kept(st.radio, f"{name}/place")(
        _("Which level are these files for?"), list(places), 0 if len(places) == 1 else None, places.__getitem__
    )
    if place is None:
        return None
    verb, at_text = place.split()
    plan = Plan(int(at_text), verb == "replace", region.year)
    old_table = region.census[plan.number].table if plan.replaces else None
    if old_table and "table" not in files and may_hold_counts(files["boundaries"]):
        sources = {True: old_table, False: files["boundaries"]}
        keeps_table = kept(st.radio, f"{name}/keeps-table")(
            _("Which file holds the counts?"), list(sources), None, lambda keeps: plain(sources[keeps].name)
        )
        if keeps_table is None:
            return None
        plan = replace(plan, keeps_table=keeps_table)
    if plan.replaces and ("table" in files or not (old_table and plan.keeps_table)):
        year = upload.name_and_year()[1] or region.year
        plan = replace(
            plan, year=kept(st.number_input, f"{name}/year")(_("Census year"), value=year, step=1, width=200)
        )
    return plan


def _preview(name: str, editor: Editor, upload: CensusUpload, plan: Plan) -> None:
    def answer(**keys: object) -> None:
        remember(f"{name}/answers", recall(f"{name}/answers", {}) | keys)

    plan = replace(plan, same_layout=recall(f"{name}/same", False), answers=recall(f"{name}/answers", {}))
    with busy(_("Reading the census…")):
        replacement = propose(editor.region, upload, plan)
    form, after = Form(name, answer), review_of(replacement.after)
    if isinstance(obstacle := replacement.obstacle, Question):
        form.ask(obstacle)
    elif obstacle:
        problem(obstacle)
    else:
        _changes(replacement)
    _decisions(replacement)
    if plan.same_layout or any(decision.fate == "unproven" for decision in replacement.decisions):
        kept(st.checkbox, f"{name}/same")(_("What was said of the old files also holds for the new ones"))
    join = after.join(plan.number)
    if kept(st.toggle, f"{name}/choices")(_("Correct how the new files are read")):
        file_choices.show(form, join.level if join else replacement.after.census[plan.number], join)

    def apply() -> None:
        replacement.apply(session.workspace(), editor.slug)
        forget(CHOICES)
        session.notify(_("The census has been changed. You can go back for a week."))

    with st.container(horizontal=True):
        label = _("Replace the level") if plan.replaces else _("Add the level")
        action(label, f"apply:{name}", apply, type="primary", disabled=bool(obstacle))
        action(_("Cancel"), f"cancel:{name}", upload.discard)


def _changes(replacement: Replacement) -> None:
    before, after = review_of(replacement.before), review_of(replacement.after)
    columns = {
        _("Now"): _summary(replacement.before, before),
        _("After the change"): _summary(replacement.after, after),
    }
    st.table(pd.DataFrame(columns).reindex(max(columns.values(), key=len)).fillna("–").map(plain))
    if recounted := replacement.recounted_units:
        st.caption(_("Units whose count changes: {count:,}.", count=recounted))
    if before.people and after.people and abs(change := after.people / before.people - 1) > NOTABLE_CHANGE:
        st.warning(
            _(
                "The total would change by {change:+.0%}. Check that the files and the level are the right ones.",
                change=change,
            )
        )
    joins = after.joined.joins
    if unplaced := sum(join.unplaced_people for join in joins):
        st.warning(
            _("{people} people would have no boundary. You decide on them after the change.", people=number(unplaced))
        )
    elif uncounted := sum(len(join.uncounted) for join in joins):
        st.warning(_("Rows with no count: {count:,}. You decide on them after the change.", count=uncounted))
    elif after.error:
        cause = after.error.text if isinstance(after.error, Question) else after.error
        st.warning(plain(_("Left to settle after the change: {problem}", problem=cause)))
    known = set(before.joined.notes)
    if news := [note for note in after.joined.notes if note not in known]:
        st.markdown("\n".join(f"- {plain(note)}" for note in news[:MOST_NEWS]))


def _summary(region: Region, review: Review) -> dict[str, str]:
    lines = {
        _("People on the map"): number(review.people) if review.census else _("Not ready"),
        _("Units on the map"): number(len(review.census.units)) if review.census else _("Not ready"),
        _("Census year"): str(region.year or "–"),
    }
    for at, level in enumerate(region.census):
        text = file_names(level)
        if join := review.join(at):
            people, units = number(join.units["population"].sum()), number(len(join.units))
            text = _("{people} people in {units} units, from {files}", people=people, units=units, files=text)
        lines[_("Level {number}", number=at + 1)] = text
    return lines


def _decisions(replacement: Replacement) -> None:
    """Those that are dropped come first."""
    decisions = sorted(replacement.decisions, key=lambda decision: list(FATES).index(decision.fate))
    if replacement.obstacle:  # The others cannot be checked before the files are read.
        decisions = [decision for decision in decisions if decision.fate == "unproven"]
    if not decisions:
        return
    dropped = sum(decision.fate != "kept" for decision in decisions)
    counts = _(
        "Your earlier decisions: {kept} kept, {dropped} dropped.", kept=len(decisions) - dropped, dropped=dropped
    )
    if not replacement.obstacle:
        (st.warning if dropped else st.success)(counts)
    rows = [(decision.text, _(FATES[decision.fate])) for decision in decisions]
    table(pd.DataFrame(rows, columns=[_("Decision"), _("After the change")]))
