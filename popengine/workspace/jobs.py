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
from typing import Literal

import psutil
from filelock import FileLock
from pydantic import BaseModel

from popengine.errors import PopEngineError
from popengine.messages import N_, current_language, language
from popengine.storage import cache_folder, replacing

State = Literal["waiting", "running", "done", "failed"]

STATUS = "status.json"
TASK = "task.pickle"
LOG = "log.txt"
NICENESS = 10
POLL_S = 0.25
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
    state: State = "waiting"
    steps: tuple[str, ...] = ()
    """The steps begun so far, as catalogue messages. `done` and `total` are the parts of the last."""
    done: int = 0
    total: int = 0
    started: float | None = None
    error: str = ""
    """Why it failed, to be shown through the catalogue."""

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")


@dataclass(frozen=True)
class Queue:
    """The jobs of a workspace. One runs at a time, in the order of asking."""

    folder: Path

    def submit(self, slug: str, title: str, task: Callable[..., object], out: Path | None = None) -> Job:
        """Call `task(progress=...)` in its turn. It must pickle: a `functools.partial` of a module's function does."""
        with self._lock():
            last = max((int(path.name) for path in self.folder.glob("[0-9]*")), default=0)
            folder = self.folder / str(max(last + 1, time.time_ns()))
            folder.mkdir()
            (folder / TASK).write_bytes(pickle.dumps(task))
            job = Job(id=folder.name, slug=slug, title=title, language=current_language(), pid=_detach(folder), out=out)
            return self._save(job)

    def jobs(self, slug: str | None = None) -> list[Job]:
        """The jobs of a region, or all, oldest first. Those whose process has died are tidied and marked failed."""
        with self._lock():
            found = [job for path in sorted(self.folder.glob("[0-9]*")) if (job := self._load(path.name))]
            return [self._checked(job) for job in found if slug in (None, job.slug)]

    def cancel(self, job_id: str) -> None:
        """Stop a job if it is going, remove what it had half written, and forget it."""
        with self._lock():
            if (job := self._load(job_id)) and job.active:
                _kill(job.pid, self.folder / job.id)
                self._sweep(job)
            shutil.rmtree(self.folder / job_id, ignore_errors=True)

    def log(self, job_id: str) -> str:
        return (self.folder / job_id / LOG).read_text(encoding="utf-8", errors="replace")

    def work(self, job_id: str) -> None:
        """Run a job in this process. An unexpected error ends the process, and `jobs` finds the cause in its log."""
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else NICENESS)
        with suppress(OSError):  # Linux shares the cores among sessions first, and this process has its own.
            Path("/proc/self/autogroup").write_text(str(NICENESS))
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
            pickle.loads((self.folder / job_id / TASK).read_bytes())(progress=progress)
            error = ""
        except PopEngineError as mistake:
            error = str(mistake)
        except OSError:  # The command line would print it with no traceback.
            traceback.print_exc()
            return
        with self._lock():
            self._close(job, error)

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
            return self._close(job, DISK_FULL)
        return self._close(job, CRASHED if "Traceback" in log and "MemoryError" not in log else KILLED)

    def _close(self, job: Job, error: str) -> Job:
        """Remove whatever a job left half-written, and record how it ended."""
        if job.out and job.out.exists():  # It was stopped only after its run became whole.
            error = ""
        if error:
            self._sweep(job)
        job = job.model_copy(update={"state": "failed" if error else "done", "error": error})
        with suppress(OSError):  # On a full disk, the next look comes to the same end.
            self._save(job)
        return job

    def _sweep(self, job: Job) -> None:
        folders = (self.folder.parent, cache_folder())
        partials = [path for folder in folders for path in folder.rglob(f".{job.pid}-*")]
        if job.out:
            partials += job.out.parent.glob(f".{job.out.name}.*")
        for path in [*partials, self.folder / job.id / "temporary"]:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()


def _detach(folder: Path) -> int:
    """Start a job's process, which outlives this one."""
    temporary = folder / "temporary"
    temporary.mkdir()
    with (folder / LOG).open("wb") as log:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", "popengine", "job", str(folder)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, "TMPDIR": str(temporary)},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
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
