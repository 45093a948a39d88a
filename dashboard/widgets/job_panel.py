"""A region's background jobs: their steps and progress, and why any of them failed."""

import time
from pathlib import Path

import streamlit as st

from dashboard import session
from dashboard.widgets.display import plain, problem
from popengine.messages import _
from popengine.runs.run import GRID, staging_folder
from popengine.workspace import CRASHED, Job, Queue


def show(slug: str) -> None:
    """List the jobs that are going or have failed. The whole page is drawn again when one ends or its grid appears."""
    queue = session.workspace().queue
    jobs = queue.jobs(slug)
    if active := {job.id: early_grid(job) for job in jobs if job.active}:
        _watch(queue, active)
    for job in jobs:
        if job.state == "failed":
            _failure(queue, job)


def early_grid(job: Job) -> Path | None:
    """The grid of a run that is still going, once it is whole."""
    return next(staging_folder(job.out).glob(GRID), None) if job.out else None


@st.fragment(run_every=1)
def _watch(queue: Queue, watched: dict[str, Path | None]) -> None:
    line = {job.id: job for job in queue.jobs() if job.active}
    if any(job_id not in line or early_grid(line[job_id]) != grid for job_id, grid in watched.items()):
        st.rerun()
    for job_id in watched:
        with st.container(border=True):
            _heading(line[job_id], _("Cancel"), queue)
            if line[job_id].state != "running" and (ahead := list(line).index(job_id)):
                st.caption(_("Waiting for its turn. Jobs ahead of it: {count}.", count=ahead))
            else:
                _steps(line[job_id])


def _heading(job: Job, button: str, queue: Queue) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(_(job.title))}**", width="stretch")
        st.button(button, key=f"job-{job.state == 'failed'}-{job.id}", on_click=queue.cancel, args=(job.id,))


def _steps(job: Job) -> None:
    *finished, current = [_(step) for step in job.steps] or [_("Starting")]
    if finished:
        st.caption("&ensp; ".join(f"✓ {step}".replace(" ", "&nbsp;") for step in finished))
    st.progress(min(job.done / max(job.total, 1), 1.0), text=current)
    minutes, seconds = divmod(int(time.time() - (job.started or time.time())), 60)
    st.caption(_("Going for {time}. You can leave this page or close the browser.", time=f"{minutes}:{seconds:02}"))


def _failure(queue: Queue, job: Job) -> None:
    with st.container(border=True):
        _heading(job, _("Dismiss"), queue)
        problem(_(job.error))
        if job.error == CRASHED:
            st.download_button(_("Download the log"), queue.log(job.id), "popengine-log.txt", key=f"log-{job.id}")
