"""Finer counts that a planner uploads to score a grid against."""

from functools import partial
from pathlib import Path

import streamlit as st

from dashboard.session import BY_FOLDER
from dashboard.widgets.uploads import read_asking, upload, with_answers
from popengine.analysis.accuracy import Comparison, survey_comparison
from popengine.messages import _, current_language
from popengine.region import CensusLevel
from popengine.runs import Run


def uploaded_comparison(run: Run) -> Comparison | None:
    """The run against the uploaded counts, once there are any."""
    st.caption(
        _(
            "Do you have a survey or a register for areas smaller than the census units? It is the best test there is."
            " It may cover just a part of the region, and it does not change the grid."
        )
    )
    left, right = st.columns(2)
    with left:
        boundaries = upload(_("Their boundaries: a shapefile, GeoPackage, GeoJSON or KML"), "survey-boundaries")
    with right:
        table = upload(_("Their counts as a spreadsheet, unless the boundaries hold them"), "survey-table")
    if boundaries is None:
        return None
    with st.spinner(_("Counting the people in your areas…")):
        return read_asking(partial(_compared, run, current_language(), table), boundaries)


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs=BY_FOLDER)
def _compared(run: Run, language: str, table: Path | None, boundaries: Path, **answers: object) -> Comparison:
    """The language is part of the cache's key, because the comparison holds sentences."""
    return survey_comparison(run, CensusLevel(**with_answers({"boundaries": boundaries, "table": table}, answers)))
