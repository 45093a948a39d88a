"""Finer counts that a planner uploads to score a grid against."""

from functools import partial
from pathlib import Path

import streamlit as st

from dashboard.widgets.actions import action
from dashboard.widgets.display import plain
from dashboard.widgets.inputs import kept
from dashboard.widgets.uploads import choice_name, read_asking, upload, with_answers
from popengine.analysis.accuracy import (
    Comparison,
    forget_finer_counts,
    has_finer_counts,
    kept_finer_counts,
    population_columns,
    score_finer_counts,
)
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.runs import Run


def finer_comparison(run: Run) -> Comparison | None:
    """The run against the uploaded counts, or else against those that are kept with it."""
    st.caption(
        _(
            "Do you have a survey or a register for areas smaller than the census units? It is the best test there is."
            " It may cover just a part of the region. The score is kept with this run, and leads its report."
        )
    )
    left, right = st.columns(2)
    with left:
        boundaries = upload(_("Their boundaries: a shapefile, GeoPackage, GeoJSON or KML"), "survey_boundaries")
    with right:
        table = upload(_("Their counts as a spreadsheet, unless the boundaries hold them"), "survey_table")
    if boundaries:
        return _scored(run, boundaries, table)
    if table:
        message = _(
            "Now add the boundaries of the areas in {file}, which say where each count belongs.", file=table.name
        )
        st.info(plain(message), icon=":material/arrow_back:")
        return None
    if has_finer_counts(run):
        forget = partial(forget_finer_counts, run)
        action(_("Remove this score from the run"), f"forget:{run.folder}", forget, icon=":material/delete:")
    return kept_finer_counts(run)


def _scored(run: Run, boundaries: Path, table: Path | None) -> Comparison | None:
    if not (read := read_asking(partial(_columns, table), boundaries)):
        return None
    survey, columns, suggested = read
    column = kept(st.selectbox, choice_name(survey.counts_file, "population"))(
        _("The column that holds the population"),
        columns,
        columns.index(suggested) if suggested in columns else None,
        placeholder=_("Choose one"),
        width=420,
    )
    if columns and column is None:
        return None

    def score(_path: Path, **answers: object) -> Comparison:
        return score_finer_counts(run, CensusLevel(**with_answers(dict(survey) | {"population": column}, answers)))

    with st.spinner(_("Counting the people in your areas…")):
        return read_asking(score, survey.counts_file)


@st.cache_resource(max_entries=4, show_spinner=False)
def _columns(table: Path | None, boundaries: Path, **answers: object) -> tuple[CensusLevel, list[str], str | None]:
    survey = CensusLevel(**with_answers({"boundaries": boundaries, "table": table}, answers))
    return survey, *population_columns(survey)
