"""Finer counts that a planner uploads to score a grid against."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import streamlit as st

from dashboard import session
from dashboard.state import current_visit
from dashboard.widgets.actions import action
from dashboard.widgets.display import plain
from dashboard.widgets.inputs import kept
from dashboard.widgets.uploads import choice_name, read_asking, upload
from dashboard.widgets.waiting import busy
from popengine.analysis.accuracy import (
    Comparison,
    DoubtfulTotalError,
    forget_finer_counts,
    has_finer_counts,
    kept_finer_counts,
    population_columns,
    score_finer_counts,
)
from popengine.inputs.questions import Preview
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.runs import Run
from popengine.workspace.editing import with_answers

BOUNDARIES, TABLE = "survey_boundaries", "survey_table"


def finer_comparison(run: Run) -> Comparison | None:
    """The run against the uploaded counts, or else against those that are kept with it."""
    if session.is_viewer():
        return kept_finer_counts(run)
    st.caption(
        _(
            "Do you have a survey or a register for areas smaller than the census units? It is the best test there is."
            " It may cover just a part of the region. The score is kept with this run, and leads its report."
        )
    )
    left, right = st.columns(2)
    with left:
        boundaries = upload(_("Their boundaries: a shapefile, GeoPackage, GeoJSON or KML"), BOUNDARIES)
    with right:
        table = upload(_("Their counts as a spreadsheet, unless the boundaries hold them"), TABLE)
    choices, removal = st.container(), st.container()
    try:
        with choices:
            return _scored(run, boundaries, table) if boundaries or table else kept_finer_counts(run)
    finally:  # A score that is damaged, or whose new files fail, can still be removed.
        if has_finer_counts(run):
            with removal:
                label = _("Remove this score from the run")
                action(label, f"forget:{run.folder}", partial(_remove, run), icon=":material/delete:")


def _remove(run: Run) -> None:
    """The uploads go too, since they would be scored again at once."""
    visit = current_visit()
    for name in (BOUNDARIES, TABLE):
        visit.visitor.remove_uploads(visit.slug, name)
    forget_finer_counts(run)


def _scored(run: Run, boundaries: Path | None, table: Path | None) -> Comparison | None:
    if boundaries is None:
        message = _("Now add the boundaries of the spreadsheet's areas, which say where each count belongs.")
        st.info(message, icon=":material/arrow_back:")
        return None
    if not (read := read_asking(partial(_columns, table), boundaries)):
        return None
    survey, columns, suggested = read
    column = kept(st.selectbox, choice_name(survey.counts_file, "population"))(
        _("The column that holds the population"),
        list(columns),
        list(columns).index(suggested) if suggested and suggested in columns else None,
        format_func=lambda name: f"{name} · {columns[name]}",
        placeholder=_("Choose one"),
        width=520,
    )
    if columns and column is None:
        return None

    def score(_path: Path, **answers: object) -> Comparison | None:
        level = CensusLevel.model_validate(with_answers(dict(survey) | {"population": column}, answers))
        try:
            return score_finer_counts(run, level)
        except DoubtfulTotalError as doubt:
            st.warning(plain(doubt), icon=":material/warning:")
            sure = kept(st.checkbox, choice_name(survey.counts_file, ("sure", column)))(_("Score it all the same"))
            return score_finer_counts(run, level, any_total=True) if sure else None

    with busy(_("Counting the people in your areas…")):
        return read_asking(score, survey.counts_file)


@st.cache_resource(max_entries=4, show_spinner=False)
def _columns(
    table: Path | None, boundaries: Path, **answers: object
) -> tuple[CensusLevel, Mapping[str, Preview], str | None]:
    survey = CensusLevel.model_validate(with_answers({"boundaries": boundaries, "table": table}, answers))
    return survey, *population_columns(survey)
