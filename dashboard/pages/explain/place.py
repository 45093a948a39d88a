"""Why one cell got its people."""

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.maps import census_units, grid_layer, map_state, shape_layer, show_map
from dashboard.widgets.display import plain, section
from dashboard.widgets.waiting import busy
from popengine.analysis.explain import CellExplanation, Step, explain_cell, fullest_cell, people_text
from popengine.messages import _, current_language
from popengine.runs import Run


def show_place(run: Run) -> None:
    key = f"explain:{session.current_slug()}"
    state, layers = map_state(key), [grid_layer(run.grid)]
    left, right = st.columns([5, 6])
    with right:
        with busy(_("Looking into the model…")):
            state.point = point = state.point or fullest_cell(run)
            explanation = _explained(run, point, current_language())
        _show_explanation(explanation)
    if explanation.unit is not None:
        layers.append(shape_layer(census_units(run).iloc[[explanation.unit]], colour="#000000", weight=2))
    with left:
        show_map(key, layers, click=True)
        st.caption(_("Click the map to choose a cell."))


@st.cache_data(max_entries=32, ttl=60, show_spinner=False, hash_funcs=session.BY_FOLDER)
def _explained(run: Run, point: tuple[float, float], language: str) -> CellExplanation:
    return explain_cell(run, *point)


def _show_explanation(explanation: CellExplanation) -> None:
    if explanation.people is None:
        st.info(plain(" ".join(explanation.notes)), icon=":material/ads_click:")
        return
    if explanation.people:
        title = _("Why this cell got {people} people", people=people_text(explanation.people))
    else:
        title = _("Why this cell got nobody")
    section(title, plain(" ".join(explanation.notes)))
    rows = [(plain(step.text), _change(step), people_text(step.people)) for step in explanation.steps]
    st.table(pd.DataFrame(rows, columns=[_("Step"), _("Change"), _("People")]), border="horizontal", hide_index=True)
    if explanation.contents:
        st.markdown("**" + _("What is in the cell") + "**")
        st.markdown("\n".join(f"- {plain(line)}" for line in explanation.contents))


def _change(step: Step) -> str:
    if step.added:
        return f"\\+\N{NO-BREAK SPACE}{people_text(step.added)}"
    if step.factor == 1:
        return ""
    if 0 < step.factor < 0.1:
        return f"÷\N{NO-BREAK SPACE}{_digits(1 / step.factor)}"
    return f"×\N{NO-BREAK SPACE}{_digits(step.factor)}"


def _digits(factor: float) -> str:
    """Enough for a reader with a calculator to reach the same figure."""
    if abs(factor - 1) < 0.01:
        return f"{factor:.6g}"
    return f"{factor:,.0f}" if factor >= 1000 else f"{factor:.4g}"
