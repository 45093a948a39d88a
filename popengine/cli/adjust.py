"""`popengine adjust` and `popengine checks`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from popengine.cli.bars import bars_if_slow
from popengine.errors import PopEngineError
from popengine.messages import _


def adjust(
    run_dir: Annotated[Path, Argument(help="A run's folder.")],
    out: Annotated[Path, Option(help="The new run's folder.")],
    empty: Annotated[Path | None, Option(help="Polygons where nobody lives.")] = None,
    known: Annotated[Path | None, Option(help="Polygons with the number who live in each, as `people`.")] = None,
    add: Annotated[Path | None, Option(help="Polygons with new residents, as `people`. Makes a scenario.")] = None,
    totals: Annotated[Path | None, Option(help="Newer totals, at any level of the census.")] = None,
    year: Annotated[int | None, Option(help="The year of those totals, or of the scenario.")] = None,
    answer: Annotated[
        list[str] | None, Option(help='Settle a question on the totals, such as population="2025". Repeatable.')
    ] = None,
) -> None:
    """Correct a run, bring it to newer totals, or add residents to it. There is no training."""
    from popengine import adjustment
    from popengine.inputs.questions import Question, some_of
    from popengine.runs.provenance import byline
    from popengine.runs.run import open_run

    run, answers = open_run(run_dir), _answers(answer or [])
    try:
        with bars_if_slow():
            run = adjustment.adjust(
                run, out, empty=empty, known=known, add=add, totals=totals, year=year, answers=answers
            )
    except adjustment.TooManyPeopleError as error:
        raise PopEngineError(_("{problem} Use --add.", problem=error)) from error
    except adjustment.UnplacedRowsError as error:
        flags = {"match": '--answer \'matches."ROW"=["UNIT"]\'', "leave": "--answer 'leave_out=[\"ROW\"]'"}
        raise PopEngineError(_("{problem} Add {match} or {leave}.", problem=error, **flags)) from error
    except Question as question:
        if totals is None or any(file and file.name in question.text for file in (empty, known, add)):
            raise PopEngineError(_("{problem} Save it from a GIS as one layer.", problem=question.text)) from question
        flag = f"--answer {question.key}=… ({some_of(question.options, 12)})"
        raise PopEngineError(_("{problem} Add {flag}.", problem=question.text, flag=flag)) from question
    summary = _("{people:,.0f} people, in {folder}", people=run.record.people, folder=out)
    print(f"{run.record.region.name} ({byline(run)}): {summary}")


def checks(
    run_dir: Annotated[Path, Argument(help="A run's folder.")],
    count: Annotated[int, Option(min=1, max=200, help="How many places.")] = 20,
) -> None:
    """List the places where a field check would matter most. The answer is CSV when piped."""
    from popengine.adjustment import suggest_checks
    from popengine.outputs.spreadsheets import print_rows
    from popengine.runs.run import open_run

    with bars_if_slow():
        places = suggest_checks(open_run(run_dir), count)
    centres, outlines = places.centroid.to_crs(4326), places.geometry.to_crs(4326).to_wkt()
    rows = places.drop(columns="geometry").round(1)
    print_rows(rows.assign(lon=centres.x.round(6), lat=centres.y.round(6), wkt=outlines))


def _answers(pairs: list[str]) -> dict[str, object]:
    """Keys of a census level, written as in the region file. A plain word needs no quotes."""
    import tomllib

    answers: dict[str, object] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise BadParameter(_("Give a key and its value, such as population=2025."), param_hint="--answer")
        try:
            new = tomllib.loads(pair)
        except tomllib.TOMLDecodeError:
            table, dot, column = key.partition(".")
            new = {table: {column.strip('"'): value} if dot else value}
        for name, given in new.items():
            earlier = answers.get(name)
            answers[name] = earlier | given if isinstance(earlier, dict) and isinstance(given, dict) else given
    return answers
