import csv
import io

import duckdb
import pytest

from popengine.analysis.sql import Limits, answer, query, ready_questions
from popengine.analysis.sql.sandbox import locked_database
from popengine.errors import PopEngineError
from popengine.runs.run import DATABASE
from popengine.storage import content_hash


def ask(run, sql, **options):
    with answer({"run_1": run}, sql, **options) as rows:
        return rows.read_pandas()


def locked(runs):
    return locked_database({name: str(run.folder / DATABASE) for name, run in runs.items()}, 10, 1)


def test_the_command_prints_csv_over_several_runs(plain_run, small_run, command):
    sql = """SELECT name, id, [1, 2] AS list, (SELECT sum(1) FROM run_2.parents) AS "=n", boundary
             FROM units ORDER BY population; -- the end"""
    code, printed, _messages = command("query", plain_run.folder, sql, "--with", small_run.folder)
    header, *rows = csv.reader(io.StringIO(printed))
    assert (code, header) == (0, ["name", "id", "list", "'=n", "boundary"])
    assert [row[:3] for row in rows[:2]] == [["'=1+1", "007", "[1, 2]"], ["红星村", "x", "[1, 2]"]]
    assert float(rows[0][3]) == len(small_run.shapes("parents"))
    assert "POLYGON" in rows[0][4]


def test_a_mistake_is_explained(plain_run, command):
    code, printed, message = command("query", plain_run.folder, "SELECT peeple FROM cells")
    assert (code, printed) == (2, "")
    assert '"people"' in message and "Traceback" not in message


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM cells",
        "CREATE TABLE more AS SELECT 1",
        "FROM read_text('{file}')",
        "FROM '{file}'",
        "FROM glob('{folder}/*')",
        "COPY (SELECT 1) TO '{file}'",
        "WITH x AS (COPY (SELECT 1) TO '{database}') SELECT 1",
        "EXPORT DATABASE '{folder}/all'",
        "ATTACH '{folder}/new.duckdb'",
        "USE memory; DETACH run_1; ATTACH '{database}' AS run_1",
        "SET enable_external_access = true",
        "RESET memory_limit",
        "LOAD '{file}'",
    ],
)
def test_nothing_else_can_be_read_or_written(plain_run, tmp_path, sql):
    (file := tmp_path / "private.csv").write_text("a\n1\n")
    before = content_hash(plain_run.folder), content_hash(tmp_path)
    with locked({"run_1": plain_run}) as database, pytest.raises(duckdb.Error):
        database.execute(sql.format(file=file, folder=tmp_path, database=plain_run.folder / DATABASE)).fetchall()
    assert (content_hash(plain_run.folder), content_hash(tmp_path)) == before


@pytest.mark.parametrize(
    ("sql", "limits", "message"),
    [
        ("SELECT sum(hash(range)) FROM range(1e12::BIGINT)", Limits(seconds=0.5), "stopped after 0.5 s"),
        ("SELECT len(repeat('x', 2000000000))", Limits(memory_gb=0.1), "more than 0.1 GB"),
        ("DROP TABLE cells", Limits(), "can only read"),
        ("-- nothing", Limits(), "nothing to show"),
    ],
)
def test_queries_are_stopped_with_a_reason(plain_run, sql, limits, message):
    with pytest.raises(PopEngineError, match=message):
        ask(plain_run, sql, limits=limits)


def test_only_the_first_rows_of_an_endless_answer_are_made(plain_run):
    assert len(ask(plain_run, "FROM range(1e12::BIGINT)", rows=7)) == 7


def test_ready_questions_give_the_figures_worked_out_by_hand(plain_run):
    runs = {"run_1": plain_run, "run_2": plain_run}
    with locked(runs) as database:
        found = {q.title: database.sql(q.sql_for(q.number, "run_2")).df() for q in ready_questions(runs)}
    assert found["People by census unit"].people.tolist() == [4000, 2160, 1050]
    assert found["People by larger unit"].people.tolist() == [5050, 2160]
    assert found["The densest places"].name[0] == "<b>x</b>"
    assert found["People living above a density"].name[0] == "<b>x</b>"
    assert found["Change between two runs, by 1 km square"].change.tolist() == [0, 0, 0]
    assert found["Change between two runs, by census unit"].change.tolist() == [0, 0, 0]


def test_everyone_lives_below_the_highest_elevation(small_run):
    question = next(q for q in ready_questions({"run_1": small_run}) if "elevation" in q.title)
    assert small_run.sql(question.sql_for(9000)).people.sum() == round(small_run.record.people)


def test_a_large_runs_questions_give_the_same_answers_in_bands(small_run, monkeypatch):
    def answers():
        questions = [each for each in ready_questions({"run_1": small_run}) if "People living" in each.title]
        return [
            query(small_run, each.sql_for(1500 if "below" in each.title else 20)).set_index("unit")
            for each in questions
        ]

    at_once = answers()
    monkeypatch.setitem(ready_questions.__globals__, "CELLS_AT_ONCE", small_run.record.cells // 2)
    for whole, in_bands in zip(at_once, answers(), strict=True):
        assert len(whole) and whole.people.to_dict() == in_bands.people.to_dict()
