"""Ready-made questions, and the console for SQL of one's own."""

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.pages.query.answer import show_answer
from dashboard.widgets.display import plain, table
from popengine.analysis.sql import Limits, ready_questions, schema
from popengine.messages import _
from popengine.runs import Run

FIRST_SQL = "SELECT name, population, area_km2\nFROM units\nORDER BY population DESC\nLIMIT 20"


@st.fragment
def show_questions(run: Run) -> None:
    runs, labels = _named_runs(run)
    questions = {_(question.title): question for question in ready_questions(runs)}
    left, right = st.columns(2)
    question = questions[left.selectbox(_("Question"), list(questions))]
    number = other = None
    if question.number_label:
        number = right.number_input(_(question.number_label), value=question.number)
    if question.others:
        other = right.selectbox(_("Compared with"), question.others, format_func=labels.__getitem__)
    sql = question.sql.format(number=number, other=other)
    with st.expander(_("The SQL behind it")):
        st.code(sql, "sql")
    show_answer(runs, sql, "ready")


@st.fragment
def show_console(run: Run) -> None:
    runs, labels = _named_runs(run)
    editor, tables = st.columns([5, 3])
    with editor.form("console", border=False):
        sql = st.text_area(_("Your SQL"), FIRST_SQL, height=200)
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.form_submit_button(_("Run the query"), type="primary", icon=":material/play_arrow:"):
                st.session_state["console-sql"] = sql
            note = _("DuckDB's SQL, read-only. Stops at {seconds} s or {memory_gb} GB.", **vars(Limits()))
            st.caption(note, width="stretch")
    with tables:
        _schema(run, labels)
    if "console-sql" in st.session_state:
        show_answer(runs, st.session_state["console-sql"], "console")


def _named_runs(run: Run) -> tuple[dict[str, Run], dict[str, str]]:
    """The region's runs, the chosen one first, and their labels. Numbers count from the oldest, so they stay put."""
    slug = session.need_slug()
    runs = {f"run_{number}": other for number, other in enumerate(reversed(session.workspace().runs(slug).values()), 1)}
    labels = session.run_labels(slug)
    chosen_first = sorted(runs.items(), key=lambda item: item[1].folder != run.folder)
    return dict(chosen_first), {name: labels.get(other.folder.name, name) for name, other in runs.items()}


def _schema(run: Run, labels: dict[str, str]) -> None:
    columns = schema(run)
    names = sorted(set(columns["table"]))
    name = st.selectbox(_("Tables and their columns"), names, names.index("cells"))
    chosen = columns[columns["table"] == name]
    table(pd.DataFrame({_("Column"): chosen["name"], _("Type"): chosen["type"]}), height=160, row_height=25)
    if len(labels) > 1:
        with st.popover(_("Other runs"), width="stretch"):
            st.caption(_("A table's name alone means the run chosen in the sidebar. For any run, write:"))
            st.markdown("\n".join(f"- `{alias}.{name}`: {plain(label)}" for alias, label in labels.items()))
