"""A region's background jobs: their steps and progress, and why any of them failed."""

import time
from datetime import datetime
from functools import partial
from pathlib import Path

import streamlit as st

from dashboard import session
from dashboard.widgets.actions import action, in_language
from dashboard.widgets.display import linked, plain
from dashboard.widgets.downloads import download
from dashboard.widgets.run_button import settings_line
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.runs import GRID, staging_folder
from popengine.workspace import CRASHED, Job, Queue

CANCELLED_SHOWN_S = 600


def show(slug: str) -> None:
    """List the jobs that are going, failed or were cancelled. The page is redrawn when one ends or its grid appears.

    The newest comes first. Jobs end oldest first, so none moves into the place of one that was about to be cancelled.
    """
    queue = session.workspace().queue
    jobs = [job for job in queue.jobs(slug) if job.active or not session.is_viewer()]
    with st.container(key="jobs"):
        for job in reversed(jobs):
            if job.active:
                with st.container(border=True, key=f"job-{job.id}"):
                    _watch(queue, job, early_grid(job))
            elif job.state == "cancelled" and time.time() - (job.ended or 0) < CANCELLED_SHOWN_S:
                _show_cancelled(queue, job)
            elif job.state == "failed" and not _was_repeated(job, jobs):
                _show_failed(queue, job)


def early_grid(job: Job) -> Path | None:
    """The grid of a run that is still going, once it is whole."""
    return next(staging_folder(job.out).glob(GRID), None) if job.out else None


def _was_repeated(job: Job, jobs: list[Job]) -> bool:
    return any(later.title == job.title and later.state == "done" for later in jobs[jobs.index(job) + 1 :])


@st.fragment(run_every=1)
@in_language
def _watch(queue: Queue, watched: Job, grid: Path | None) -> None:
    line = {job.id: job for job in queue.jobs() if job.active}
    if (job := line.get(watched.id)) is None or early_grid(job) != grid:
        st.rerun()
    _show_title(job)
    if not session.is_viewer():
        label = _("Cancel “{job}”", job=plain(_(job.title)))
        action(label, f"cancel-{job.id}", partial(queue.cancel, job.id), wrap=True)
    if job.state != "running" and (ahead := list(line).index(job.id)):
        names = {slug: region.name for slug, region in session.workspace().regions().items()}
        earlier = [f"{_(other.title)} ({names.get(other.slug, other.slug)})" for other in list(line.values())[:ahead]]
        st.caption(plain(_("Waiting for: {jobs}.", jobs=some_of(earlier, 3))))
    else:
        _show_steps(job)


def _show_title(job: Job) -> None:
    text = f"**{plain(_(job.title))}**"
    if job.options:
        text += f"  \n:gray[:small[{plain(settings_line(job.options.applied_to(session.need_region())))}]]"
    st.markdown(text)


def _show_steps(job: Job) -> None:
    *finished, current = [_(step) for step in job.steps] or [_("Starting")]
    st.progress(min(job.done / max(job.total, 1), 1.0), text=current)
    minutes, seconds = divmod(int(time.time() - (job.started or time.time())), 60)
    elapsed = f"{minutes}:{seconds:02}"
    st.caption(_("Going for {time}. You can leave this page or close the browser.", time=elapsed))
    if finished:
        st.caption("&ensp; ".join(f"✓ {step}".replace(" ", "&nbsp;") for step in finished))


def _show_cancelled(queue: Queue, job: Job) -> None:
    """Laid out like a waiting job, so that the list does not move."""
    with st.container(border=True, key=f"job-{job.id}"):
        _show_title(job)
        action(_("Dismiss"), f"dismiss-{job.id}", partial(queue.dismiss, job.id))
        st.caption(_("Cancelled at {time:%H:%M}.", time=datetime.fromtimestamp(job.ended or 0)))


def _show_failed(queue: Queue, job: Job) -> None:
    with st.container(border=True, key=f"job-{job.id}"):
        _show_title(job)
        st.error(linked(_(job.error)), icon=":material/error:")
        with st.container(horizontal=True):
            action(_("Dismiss"), f"dismiss-{job.id}", partial(queue.dismiss, job.id))
            if job.error == CRASHED:
                download(_("Download the log"), "popengine-log.txt", partial(_write_log, queue, job), key=job.id)


def _write_log(queue: Queue, job: Job, path: Path) -> None:
    path.write_text(queue.log(job.id), encoding="utf-8")
