"""Ready-made questions, and the console for SQL of one's own."""

import time

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.pages.query.answer import Query, show_answer
from dashboard.state import recall, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import plain, table
from dashboard.widgets.inputs import kept, kept_expander
from popengine.analysis.sql import Limits, ready_questions, schema
from popengine.messages import _
from popengine.runs import Run

FIRST_SQL = "SELECT name, population, area_km2\nFROM units\nORDER BY population DESC\nLIMIT 20"


def show_questions(run: Run) -> None:
    runs, labels = _named_runs(run)
    questions = {question.title: question for question in ready_questions(runs)}
    left, right = st.columns(2)
    title = kept(left.selectbox, "query/question")(_("Question"), questions, format_func=_)
    question, number, other = questions[title], None, None
    if question.number_label:
        number = kept(right.number_input, f"query/number/{title}")(
            _(question.number_label),
            value=question.number,
            step=type(question.number)(1),
            format="%g" if isinstance(question.number, float) else "%d",
        )
    if question.others:
        other = kept(right.selectbox, "query/other")(_("Compared with"), question.others, 0, labels.__getitem__)
    sql = question.sql_for(number, other)
    with kept_expander(_("The SQL behind it"), "query/shows-sql"):
        st.code(sql, "sql")
    if session.who():
        st.caption(_("These answers count everyone. For a group, count on the Answers page, or use its column in SQL."))
    this_run = labels[next(iter(runs))]
    change = _("People in “{first}”, less those in “{second}”", first=this_run, second=labels[other]) if other else ""
    show_answer(Query(runs, sql, title=_(title), change=change))


def show_console(run: Run) -> None:
    runs, labels = _named_runs(run)
    editor, tables = st.columns([5, 3])
    with editor:
        sql = kept(st.text_area, "query/sql")(_("Your SQL"), FIRST_SQL, height=200)
        with st.container(horizontal=True, vertical_alignment="center"):
            action(
                _("Run the query"),
                "run-query",
                lambda: remember("query/asked", [sql, time.time()]),
                type="primary",
                icon=":material/play_arrow:",
            )
            note = _("DuckDB's SQL, read-only. Stops at {seconds} s or {memory_gb} GB.", **vars(Limits()))
            st.caption(note, width="stretch")
    with tables:
        _schema(run, labels)
    asked, asked_at = recall("query/asked", (None, 0.0))
    if asked == sql:  # an answer never stands under other SQL than its own
        show_answer(Query(runs, sql, asked_at=asked_at))
    elif asked is not None:
        st.info(_("The SQL has changed. Run it to see its answer."))


def _named_runs(run: Run) -> tuple[dict[str, Run], dict[str, str]]:
    """The region's runs by their names in SQL, the chosen one first, and their labels."""
    slug, workspace = session.need_slug(), session.workspace()
    runs, numbers = {run.folder.name: run} | workspace.runs(slug), workspace.run_numbers(slug)
    aliases = {run_id: f"run_{numbers[run_id]}" for run_id in runs if run_id in numbers}
    labels = session.run_labels(slug)
    return (
        {alias: runs[run_id] for run_id, alias in aliases.items()},
        {alias: labels.get(run_id, alias) for run_id, alias in aliases.items()},
    )


def _schema(run: Run, labels: dict[str, str]) -> None:
    columns = schema(run)
    names = sorted(set(columns["table"]))
    name = kept(st.selectbox, "query/schema")(_("Tables and their columns"), names, names.index("cells"))
    chosen = columns[columns["table"] == name]
    table(pd.DataFrame({_("Column"): chosen["name"], _("Type"): chosen["type"]}), height=160, row_height=25)
    if len(labels) > 1:
        with st.popover(_("Other runs"), width="stretch"):
            st.caption(_("A table's name alone means the run chosen in the sidebar. For any run, write:"))
            st.markdown("\n".join(f"- `{alias}.{name}`: {plain(label)}" for alias, label in labels.items()))
