"""A region's earlier runs: open, name, repeat, delete and compare them."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.maps import grid_layer, show_map
from dashboard.navigation import page
from dashboard.pages.explain.search import show_search
from dashboard.pages.train.draft import start_draft
from dashboard.widgets.display import number, plain, table
from popengine.messages import _
from popengine.methods import METHODS
from popengine.outputs.report import COLUMNS, run_summary
from popengine.runs import Run
from popengine.workspace import rename_run, run_name


def show_runs(slug: str) -> None:
    workspace = session.workspace()
    runs = workspace.runs(slug)
    if runs:
        st.subheader(_("Runs"), anchor=False)
    for run in runs.values():
        _show_run(slug, run)
    for folder, reason in workspace.damaged().items():
        if folder.parent == workspace.folder / "runs" / slug:
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                st.caption(plain(reason), width="stretch")
                _offer_deletion(folder, folder.name)
    if len(runs) > 1 and (panel := st.expander(_("Compare runs"), icon=":material/compare:", on_change="rerun")).open:
        with panel:
            _compare(slug, runs)
    if (current := session.current_run()) and "search" in current.tables:
        st.subheader(_("What the search found for {name}", name=plain(run_name(current))), anchor=False)
        show_search(current)


def _show_run(slug: str, run: Run) -> None:
    run_id, region, misplaced = run.folder.name, run.record.region, run_summary(run).get(_(COLUMNS["misplaced_pct"][0]))
    facts = [
        _(METHODS[region.model.method].title),
        f"{region.cell_size_m:,} m",
        _("{people} people", people=number(run.record.people)),
        _("Not scored") if misplaced is None else _("{share}% misplaced", share=misplaced),
        f"{run.record.created.astimezone():%Y-%m-%d %H:%M}",
    ]
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"run-{run_id}"):
        st.markdown(f"**{plain(run_name(run))}**  \n:gray[:small[{' · '.join(facts)}]]", width="stretch")
        if st.button(_("Map"), f"map-{run_id}", icon=":material/map:"):
            session.select(slug, run_id)
            st.switch_page(page("map"))
        st.button(
            _("Repeat with changes"), f"repeat-{run_id}", on_click=_repeat, args=(slug, run), icon=":material/replay:"
        )
        with st.popover(_("Rename")), st.form(f"rename-{run_id}", border=False):
            name = st.text_input(_("New name"), run_name(run), max_chars=80).strip()
            if st.form_submit_button(_("Save"), type="primary") and name:
                rename_run(run.folder, name)
                st.rerun()
        _offer_deletion(run.folder, run_name(run))


def _repeat(slug: str, run: Run) -> None:
    start_draft(slug, run.record.region)
    st.toast(
        _("The form above now has the settings of {name}.", name=plain(run_name(run))), icon=":material/arrow_upward:"
    )


def _offer_deletion(folder: Path, name: str) -> None:
    with st.popover(_("Delete"), key=f"ask-{folder.name}"):
        st.markdown(_("Delete {name}, with its grid and report? This cannot be undone.", name=plain(name)))
        delete = session.workspace().delete_run
        st.button(_("Delete for good"), f"delete-{folder.name}", on_click=delete, args=(folder,), type="primary")


def _compare(slug: str, runs: dict[str, Run]) -> None:
    labels = session.run_labels(slug)
    chosen = st.multiselect(_("Runs to compare"), labels, list(labels)[:2], format_func=labels.__getitem__)
    if not chosen:
        return
    columns = pd.DataFrame([run_summary(runs[run_id]) for run_id in chosen], [labels[run_id] for run_id in chosen]).T
    table(columns.reset_index(names=" "), height="content")
    if len({repr(runs[run_id].metrics["holdout"]) for run_id in chosen if runs[run_id].record.validated}) > 1:
        st.caption(_("These runs were tested on different census units, so their scores do not compare exactly."))
    if len(chosen) == 2:
        left, right = (replace(grid_layer(runs[run_id].grid), label=labels[run_id]) for run_id in chosen)
        show_map(f"compare:{slug}", [replace(left, side="left"), replace(right, side="right")])
