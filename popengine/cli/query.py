"""`popengine query`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def query(
    run_dir: Annotated[Path, Argument(help="A run's folder.")],
    sql: Annotated[str, Argument(help="The question, such as: SELECT name, people FROM units")],
    others: Annotated[
        list[Path] | None, Option("--with", help="Further runs, whose tables are run_2.cells, run_3.cells and so on.")
    ] = None,
    seconds: Annotated[float, Option(min=1, max=86400, help="The time limit.")] = 30,
    memory_gb: Annotated[float, Option(min=0.1, max=4096, help="The memory limit.")] = 2,
) -> None:
    """Ask a run's database a question in SQL. The answer is CSV when piped."""
    from popengine.analysis.sql import Limits, answer
    from popengine.outputs.spreadsheets import print_rows
    from popengine.runs.run import open_run

    runs = {f"run_{number}": open_run(folder) for number, folder in enumerate([run_dir, *(others or [])], 1)}
    with answer(runs, sql, limits=Limits(seconds, memory_gb)) as rows:
        print_rows(rows)
