"""Adjusting a workspace's runs, and keeping their corrections with the region."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from popengine import adjustment
from popengine.messages import _
from popengine.region import Region
from popengine.region.corrections import Correction
from popengine.runs.folders import name_file
from popengine.runs.provenance import STATUS_LABELS, Status, status_of
from popengine.runs.run import Run
from popengine.storage import remove
from popengine.workspace.store import Workspace, rename_run, run_name


def correct_run(
    workspace: Workspace,
    slug: str,
    run: Run,
    *,
    new: Sequence[Correction] = (),
    undone: Sequence[Correction] = (),
    year: int | None = None,
) -> Run:
    """The run with some corrections made and some undone. Those of a census's own run are kept with the region.

    One more edit of the same sort takes the place of the run that it edits, so that runs do not pile up.
    """
    corrections = list(run.record.region.corrections)
    for correction in filter(corrections.__contains__, undone):
        corrections.remove(correction)
    corrections += adjustment.unseen(new, corrections)
    is_scenario = any(correction.kind == "add" for correction in corrections)
    was_scenario = status_of(run) == "scenario"
    if corrections == list(run.record.region.corrections):
        result = run
    elif _is_amendable(run) and is_scenario <= was_scenario:
        result = _parent_with(workspace, slug, run, corrections) or _made(
            workspace, slug, run_name(run), partial(adjustment.amend, run, corrections=corrections, year=year)
        )
        workspace.delete_run(run.folder)
    else:
        name = _name("scenario", year) if is_scenario else _("{name}, corrected", name=run_name(run))
        result = _made(workspace, slug, name, partial(adjustment.adjust, run, corrections=corrections, year=year))
    if not (is_scenario or status_of(run)):
        workspace.change_region(slug, partial(_with_corrections, new, undone))
    return result


def update_run(
    workspace: Workspace, slug: str, run: Run, totals: Path, year: int | None, answers: Mapping[str, object]
) -> Run:
    """A new run: this one rescaled to newer totals."""
    make = partial(adjustment.adjust, run, totals=totals, year=year, answers=answers)
    return _made(workspace, slug, _name("estimate", year), make)


def _is_amendable(run: Run) -> bool:
    """Whether a run is nothing but its parent and some sites."""
    own = run.record.adjustment
    if not (own and own.parent and run.parent):
        return False
    return own.totals == (run.parent.record.adjustment.totals if run.parent.record.adjustment else ())


def _parent_with(workspace: Workspace, slug: str, run: Run, corrections: list[Correction]) -> Run | None:
    """The run's parent, if that has just these corrections and is still in the workspace."""
    if not run.parent or list(run.parent.record.region.corrections) != corrections:
        return None
    made_at = run.parent.record.created
    return next((other for other in workspace.runs(slug).values() if other.record.created == made_at), None)


def _made(workspace: Workspace, slug: str, name: str, make: Callable[[Path], Run]) -> Run:
    out = workspace.folder / "runs" / slug / f"{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    rename_run(out, name)  # First, so that its report has the name.
    try:
        return make(out)
    except BaseException:
        remove(name_file(out))
        raise


def _name(status: Status, year: int | None) -> str:
    label, with_year = STATUS_LABELS[status]
    return _(with_year, year=year) if year else _(label)


def _with_corrections(new: Sequence[Correction], undone: Sequence[Correction], region: Region) -> Region:
    kept = [correction for correction in region.corrections if correction not in undone]
    return region.changed(corrections=kept + adjustment.unseen(new, kept))
