"""The whole report, as HTML, PDF or Word."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from popengine.analysis.accuracy.comparison import Comparison, holdout_comparison
from popengine.analysis.accuracy.finer_counts import kept_finer_counts
from popengine.errors import PopEngineError
from popengine.messages import N_, _, current_language
from popengine.methods import METHODS
from popengine.outputs.report.blocks import AreaMap, Bars, Block, Curves, GridMap, Plots, Points, Sections, Table, Text
from popengine.outputs.report.details import evidence
from popengine.outputs.report.how_made import decision_blocks, method_blocks, source_blocks
from popengine.outputs.report.picture import svg_of
from popengine.outputs.report.typesetting import render, typeset
from popengine.outputs.report.verdict import VERDICT, contest, summary
from popengine.runs.provenance import byline
from popengine.runs.run import Run
from popengine.storage import replacing

MARKS = {
    "good": ("▲", "#00795a"),
    "level": ("●", "#b07800"),
    "bad": ("▼", "#c24e00"),
    "warning": ("!", "#c24e00"),
    "note": ("•", "#5b6b78"),
}


def write_report(run: Run, path: Path | str, comparison: Comparison | None = None) -> None:
    """Write the report in the format of the path's suffix.

    Unless a comparison is given, it leads with the finer counts that are kept with the run, or else with the hold-out.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".pdf", ".docx"):
        raise PopEngineError(_("{file} must end in .html, .pdf or .docx.", file=path))
    with run.kept_open():
        sections = _sections(run, comparison or kept_finer_counts(run) or holdout_comparison(run))
        printed = [
            {"title": _(title), "blocks": [_printed(run, block) for block in blocks]}
            for title, blocks in sections.items()
        ]
    method = _(METHODS[run.record.region.model.method].title)
    name = run.given_name or f"{run.name} ({method})"
    document = {
        "language": current_language(),
        "kind": _("Population grid: accuracy report"),
        "title": run.record.region.name,
        "run": _("Run: {name}", name=name),
        "byline": byline(run),
        "sections": printed,
    }
    with replacing(Path(path)) as partial:
        if suffix == ".html":
            partial.write_text(render("report.html", **document), encoding="utf-8")
        elif suffix == ".pdf":
            partial.write_bytes(typeset("report.typ", document))
        else:
            from popengine.outputs.report.word import write_word

            write_word(document, partial)


def _sections(run: Run, comparison: Comparison | None) -> Sections:
    opening = summary(run, comparison)
    if run.record.region.simulated:
        warning = Points([("warning", _("This region is simulated. Its places and people do not exist."))])
        opening[VERDICT].insert(0, warning)
    people = _("The grid holds {people:,.0f} people. Lines are the borders of census units.", people=run.record.people)
    sections = opening | {N_("Where people live"): [GridMap(run), Text(people, small=True)]}
    if comparison and comparison.survey and (holdout := holdout_comparison(run)):
        later: Sections = {N_("The test on hidden census counts"): contest(holdout)}
    else:
        later = {}
    return {
        **sections,
        **evidence(run, comparison),
        **later,
        N_("Method"): method_blocks(run),
        N_("Inputs"): source_blocks(run),
        N_("Decisions and repairs"): decision_blocks(run),
    }


def _printed(run: Run, block: Block) -> dict[str, Any]:
    """A block as plain data that is ready to print."""
    match block:
        case GridMap() | AreaMap() | Bars() | Curves() | Plots():
            return {"kind": "picture", "svg": svg_of(run, block)}
        case Table():
            return {
                "kind": "table",
                "head": list(block.frame),
                "rows": block.rows,
                "right": block.numeric,
                "notes": block.notes,
            }
        case Points():
            return {"kind": "points", "points": [(*MARKS[tone], text) for tone, text in block.items]}
        case _:
            return {"kind": type(block).__name__.lower(), **asdict(block)}
