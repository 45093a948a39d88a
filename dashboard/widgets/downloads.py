"""Downloads that are made on click and streamed from disk, so that their size does not matter."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from dashboard.published import Published
from dashboard.state import current_visit
from dashboard.widgets.actions import action
from popengine.messages import _, current_language, language
from popengine.progress import reporting_to

Source = Path | Callable[[Path], object]
"""An existing file, or a function that writes one at the path it is given."""


@dataclass
class Download:
    file_name: str
    source: Source
    language: str
    progress: str = ""
    """The step that writing it has reached, in words."""
    folder: TemporaryDirectory[str] = field(default_factory=partial(TemporaryDirectory, prefix="popengine-"))

    @cached_property
    def file(self) -> Path:
        if isinstance(self.source, Path):
            return self.source
        path = Path(self.folder.name, self.file_name)
        with reporting_to(self._note):
            self.source(path)
        return path

    def _note(self, step: str, done: int, total: int) -> None:
        self.progress = f"{_(step)} · {done / total:.0%}" if 0 < done < total else _(step)


_downloads = Published[Download](size=512)


def download(
    label: str, file_name: str, source: Source, *, primary: bool = False, help: str | None = None, key: str = ""
) -> None:
    """A button that downloads `source`. The page goes on working while the file is being written."""

    def offer() -> None:
        offered = Download(re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", file_name), source, current_language())
        current_visit().downloads.append(_downloads.add(offered, uuid4()))

    action(
        label,
        f"download:{key or label}",
        offer,
        icon=":material/download:",
        type="primary" if primary else "secondary",
        help=help,
    )


def _write(request: Request) -> Response:
    """The page asks for this first, so that it can show why a file could not be made."""
    offered = _downloads.find(request)
    language.set(offered.language)
    try:
        offered.file.stat()
    except BaseException:
        offered.folder.cleanup()
        raise
    return Response(status_code=204)


def _send_progress(request: Request) -> Response:
    return PlainTextResponse(_downloads.find(request).progress)


def _send(request: Request) -> Response:
    offered = _downloads.take(request)
    return FileResponse(offered.file, filename=offered.file_name, background=BackgroundTask(offered.folder.cleanup))


ROUTES = [
    Route("/downloads/{id}", _write, methods=["POST"]),
    Route("/downloads/{id}/progress", _send_progress),
    Route("/downloads/{id}", _send),
]
