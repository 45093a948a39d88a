"""The job queue: detached processes that run one at a time, and report through files to any server."""

import errno
import os
import pickle
import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, cast

import psutil
from filelock import FileLock
from pydantic import BaseModel

from popengine.errors import PopEngineError
from popengine.messages import N_, _, current_language, language
from popengine.region import Region
from popengine.runs.folders import name_file, staging_folder
from popengine.storage import PARTIAL_PREFIX, cache_folder, remove, remove_abandoned, replacing
from popengine.workspace.run_options import RunOptions

State = Literal["waiting", "running", "done", "failed", "cancelled"]

STATUS = "status.json"
TEMPORARY = "temporary"
LOG = "log.txt"
NICENESS = 10
POLL_S = 0.25
KEPT_S = {"done": 3600, "failed": 7 * 24 * 3600, "cancelled": 7 * 24 * 3600}
"""How long a job stays listed after it has ended."""
NEARLY_FULL_BYTES = 20e6
FULL_DISK_SIGNS = (os.strerror(errno.ENOSPC), "not enough space on the disk", "Write failed")
"""As the C library, Windows and rasterio put it. Tidying up frees the space again before anyone looks."""

DISK_FULL = N_("The disk is full. Delete old runs or other files, then start again.")
KILLED = N_(
    "The work was stopped from outside: the computer restarted or ran out of memory, or someone ended the process."
    " Start it again. If it stops again, choose a smaller area or larger cells."
)
CRASHED = N_("PopEngine met an error that it did not expect. Please report it, with the log.")


class Job(BaseModel, frozen=True):
    """A piece of background work, as last reported."""

    id: str
    slug: str
    """The region that it works on."""
    title: str
    language: str
    pid: int
    out: Path | None = None
    """The folder of the run that it makes."""
    inputs: tuple[Path, ...] = ()
    """The files that must stay until it has ended."""
    options: RunOptions | None = None
    state: State = "waiting"
    steps: tuple[str, ...] = ()
    """The steps begun so far, as catalogue messages. `done` and `total` are the parts of the last."""
    done: int = 0
    total: int = 0
    started: float | None = None
    ended: float | None = None
    error: str = ""
    """Why it failed, to be shown through the catalogue."""

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")


@dataclass(frozen=True)
class Queue:
    """The jobs of a workspace. One runs at a time, in the order of asking."""

    folder: Path
    read_only: bool = False

    def submit(
        self, slug: str, title: str, task: Callable[..., object], out: Path | None = None, region: Region | None = None
    ) -> Job:
        """Call `task(progress=...)` in its turn. It must pickle: a `functools.partial` of a module's function does.

        The task reaches its process through a pipe and never touches the disk, so it may hold a password.
        A task that makes a run gives its `out` and its `region`.
        """
        with self._lock_to_change():
            last = max((int(path.name) for path in self.folder.glob("[0-9]*")), default=0)
            folder = self.folder / str(max(last + 1, time.time_ns()))
            pid = _detach(folder, pickle.dumps(task))
            return self._save(
                Job(
                    id=folder.name,
                    slug=slug,
                    title=title,
                    language=current_language(),
                    pid=pid,
                    out=out,
                    inputs=tuple(region.files()) if region else (),
                    options=RunOptions.of(region) if region else None,
                )
            )

    def jobs(self, slug: str | None = None) -> list[Job]:
        """The jobs of a region, or all, oldest first. Those whose process has died are tidied and marked failed."""
        with self._lock():
            jobs = [job for path in sorted(self.folder.glob("[0-9]*")) if (job := self._load(path.name))]
            return [self._checked(job) for job in jobs if slug in (None, job.slug)]

    def cancel(self, job_id: str) -> None:
        """Stop a job and remove what it had half written. It stays listed. One that has already ended is left alone."""
        with self._lock_to_change():
            if (job := self._load(job_id)) and job.active:
                _kill(job.pid, self.folder / job.id)
                self._close(job, "cancelled")

    def dismiss(self, job_id: str) -> None:
        """Forget a job that has ended."""
        with self._lock_to_change():
            if (job := self._load(job_id)) and not job.active:
                remove(self.folder / job_id)

    def tidy(self) -> None:
        """Forget the jobs that ended long ago, or never started."""
        for job in self.jobs():
            if not job.active and time.time() - (job.ended or 0) > KEPT_S[job.state]:
                self.dismiss(job.id)
        with self._lock():
            for folder in self.folder.glob("[0-9]*"):
                if not (folder / STATUS).exists():
                    remove(folder)

    def log(self, job_id: str) -> str:
        return (self.folder / job_id / LOG).read_text(encoding="utf-8", errors="replace")

    def work(self, job_id: str, pickled_task: bytes) -> None:
        """Run a job in this process. An unexpected error ends the process, and `jobs` finds the cause in its log."""
        _lower_priority()
        while (job := next(job for job in self.jobs() if job.active or job.id == job_id)).id != job_id:
            time.sleep(POLL_S)
        language.set(job.language)
        job = job.model_copy(update={"state": "running", "started": time.time(), "pid": os.getpid()})
        saved = 0.0

        def progress(step: str, done: int, total: int) -> None:
            nonlocal job, saved
            if job.steps[-1:] != (step,) or time.monotonic() - saved > POLL_S:
                steps = (*(earlier for earlier in job.steps if earlier != step), step)
                with self._lock():
                    job = self._save(job.model_copy(update={"steps": steps, "done": done, "total": total}))
                saved = time.monotonic()

        with self._lock():
            self._save(job)
        try:
            pickle.loads(pickled_task)(progress=progress)
            error = ""
        except PopEngineError as mistake:
            error = str(mistake)
        except OSError as failure:
            traceback.print_exc()
            error = DISK_FULL if failure.errno == errno.ENOSPC else str(failure)
        with self._lock():
            self._close(job, "failed" if error else "done", error)

    def _lock_to_change(self) -> FileLock:
        if self.read_only:
            raise read_only_error()
        return self._lock()

    def _lock(self) -> FileLock:
        """Held to read a status as well as to write it, because Windows cannot replace a file that is open."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "queue.lock")

    def _load(self, job_id: str) -> Job | None:
        try:
            return Job.model_validate_json((self.folder / job_id / STATUS).read_bytes())
        except (OSError, ValueError):
            return None

    def _save(self, job: Job) -> Job:
        with replacing(self.folder / job.id / STATUS) as partial:
            partial.write_text(job.model_dump_json(), encoding="utf-8")
        return job

    def _checked(self, job: Job) -> Job:
        if not job.active or _process(job.pid, self.folder / job.id):
            return job
        log = self.log(job.id)
        free_bytes = min(shutil.disk_usage(path).free for path in (self.folder, cache_folder()) if path.exists())
        if any(sign in log for sign in FULL_DISK_SIGNS) or free_bytes < NEARLY_FULL_BYTES:
            return self._close(job, "failed", DISK_FULL)
        return self._close(job, "failed", CRASHED if "Traceback" in log and "MemoryError" not in log else KILLED)

    def _close(self, job: Job, state: State, error: str = "") -> Job:
        """Remove whatever a job left half-written, and record how it ended."""
        if self.read_only:
            return job.model_copy(update={"state": state, "error": error, "ended": time.time()})
        remove(self.folder / job.id / TEMPORARY)
        remove(self.folder / job.id / "task.pickle")  # Release 0.1.0 kept the task here, with any password.
        if job.out and job.out.exists():  # It was stopped only after its run became whole.
            state, error = "done", ""
        elif job.out:
            remove(staging_folder(job.out))
            remove(name_file(job.out))
        if state != "done":
            for folder in (self.folder.parent, cache_folder()):
                remove_abandoned(folder.rglob(f"{PARTIAL_PREFIX}*"))
        job = job.model_copy(update={"state": state, "error": error, "ended": time.time()})
        with suppress(OSError):  # On a full disk, the next look comes to the same end.
            self._save(job)
        return job


def read_only_error() -> PopEngineError:
    return PopEngineError(_("You are signed in as a viewer, so you can look, count and export, but change nothing."))


def _lower_priority() -> None:
    """Only an administrator may raise a priority, so one that is already lower stays."""
    process = psutil.Process()
    with suppress(psutil.AccessDenied):
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else max(process.nice(), NICENESS))
    with suppress(OSError):  # Linux shares the cores among sessions first, and this process has its own.
        Path("/proc/self/autogroup").write_text(str(NICENESS))


def _detach(folder: Path, pickled_task: bytes) -> int:
    """Start a job's process, which outlives this one."""
    (folder / TEMPORARY).mkdir(parents=True)
    with (folder / LOG).open("wb") as log:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", "popengine", "job", str(folder)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env={**os.environ, "TMPDIR": str(folder / TEMPORARY), "POPENGINE_CACHE": str(cache_folder())},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    with suppress(BrokenPipeError), cast(BinaryIO, worker.stdin) as pipe:  # If it has died, its log says why.
        pipe.write(pickled_task)
    while worker.poll() is None and not _process(worker.pid, folder):  # Its command line shows a moment later.
        time.sleep(0.005)
    return worker.pid


def _process(pid: int, folder: Path) -> psutil.Process | None:
    """A job's living process. The id alone proves nothing, since another program may have it after a restart."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if any(word.endswith(folder.name) for word in process.cmdline()):
            return process
    return None


def _kill(pid: int, folder: Path) -> None:
    with suppress(psutil.NoSuchProcess):
        if process := _process(pid, folder):
            family = [process, *process.children(recursive=True)]
            for member in family:
                member.kill()
            psutil.wait_procs(family, timeout=2)
