"""Adjusting a workspace's runs, and keeping their corrections with the region."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from popengine import adjustment
from popengine.messages import _
from popengine.progress import Progress, reporting_to
from popengine.region import Region, read_region
from popengine.region.corrections import Correction
from popengine.runs.folders import name_file
from popengine.runs.provenance import STATUS_LABELS, Status, status_of, year_of
from popengine.runs.run import Run
from popengine.storage import remove
from popengine.workspace.store import Workspace, rename_run

MOST_CELLS_AT_ONCE = 50_000_000


def correct_run(
    workspace: Workspace,
    slug: str,
    run: Run,
    *,
    new: Sequence[Correction] = (),
    undone: Sequence[Correction] = (),
    year: int | None = None,
) -> Path:
    """The folder of the run with some corrections made and some undone. No run is changed or deleted.

    Unless the run is an estimate or a scenario, it takes the region's corrections too, and the region keeps the edit.
    """
    corrections = list(run.record.region.corrections)
    if status_of(run) is None:
        corrections += adjustment.unseen(read_region(workspace.region_file(slug)).corrections, corrections)
    for correction in filter(corrections.__contains__, undone):
        corrections.remove(correction)
    corrections += adjustment.unseen(new, corrections)
    is_scenario = any(correction.kind == "add" for correction in corrections)
    keep = None if is_scenario or status_of(run) else partial(_keep_with_region, workspace, slug, new, undone)
    if twin := _twin(workspace, slug, run, corrections, year if is_scenario else None):
        if keep:
            keep()
        return twin.folder
    # One more edit of the same sort gives a sibling, so that its change is still from the same parent.
    is_sibling = _is_only_sites(run) and is_scenario == (status_of(run) == "scenario")
    derive = adjustment.amend if is_sibling else adjustment.adjust
    name = _name("estimate", year_of(run)) if _totals(run) else _("Corrected")
    if is_scenario:
        name = _name("scenario", year or (year_of(run) if status_of(run) else None))
    name = _("{name} (sites: {count})", name=name, count=len(corrections))
    return _start(workspace, slug, run, name, partial(derive, run, corrections=corrections, year=year), keep)


def update_run(
    workspace: Workspace, slug: str, run: Run, totals: Path, year: int | None, answers: Mapping[str, object]
) -> Path:
    """The folder of a new run: this one rescaled to newer totals."""
    make = partial(adjustment.adjust, run, totals=totals, year=year, answers=answers)
    return _start(workspace, slug, run, _name("estimate", year), make)


def _totals(run: Run) -> tuple[str, ...]:
    return run.record.adjustment.totals if run.record.adjustment else ()


def _is_only_sites(run: Run) -> bool:
    """Whether a run was made from its parent by sites alone."""
    return bool(
        run.record.adjustment and run.record.adjustment.parent and run.parent and _totals(run) == _totals(run.parent)
    )


def _twin(workspace: Workspace, slug: str, run: Run, corrections: list[Correction], year: int | None) -> Run | None:
    """A run in the workspace that is already the one wanted, as after an undo."""

    def growth(one: Run) -> list[list[float]]:
        return one.sql("FROM growth ORDER BY unit").to_numpy().tolist() if _totals(one) else []

    for other in workspace.runs(slug).values():
        if (
            Counter(other.record.region.corrections) == Counter(corrections)
            and other.original.record.created == run.original.record.created
            and growth(other) == growth(run)
            and year in (None, year_of(other))
        ):
            return other
    return None


def _start(
    workspace: Workspace,
    slug: str,
    run: Run,
    name: str,
    make: Callable[[Path], Run],
    then: Callable[[], None] | None = None,
) -> Path:
    """Make the run now or, if that would keep the page waiting for long, as a job."""
    out = workspace.new_run_folder(slug)
    if run.record.cells > MOST_CELLS_AT_ONCE:
        workspace.queue.submit(slug, name, partial(_make_in_job, out, name, make, then), out)
    else:
        _make(out, name, make, then)
    return out


def _make_in_job(
    out: Path, name: str, make: Callable[[Path], Run], then: Callable[[], None] | None, progress: Progress
) -> None:
    with reporting_to(progress):
        _make(out, name, make, then)


def _make(out: Path, name: str, make: Callable[[Path], Run], then: Callable[[], None] | None) -> None:
    rename_run(out, name)  # First, so that its report has the name.
    try:
        make(out)
    except BaseException:
        remove(name_file(out))
        raise
    if then:
        then()


def _name(status: Status, year: int | None) -> str:
    label, with_year = STATUS_LABELS[status]
    return _(with_year, year=year) if year else _(label)


def _keep_with_region(workspace: Workspace, slug: str, new: Sequence[Correction], undone: Sequence[Correction]) -> None:
    def change(region: Region) -> Region:
        kept = [correction for correction in region.corrections if correction not in undone]
        return region.changed(corrections=kept + adjustment.unseen(new, kept))

    workspace.change_region(slug, change)
