"""Downloads that are made on click and streamed from disk, so that their size does not matter."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import streamlit as st
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from dashboard.published import Published
from popengine.messages import current_language, language

Source = Path | Callable[[Path], object]
"""An existing file, or a function that writes one at the path it is given."""


@dataclass(frozen=True)
class Download:
    file_name: str
    source: Source
    language: str


_downloads = Published[Download](size=512)


def download(label: str, file_name: str, source: Source, *, primary: bool = False, help: str | None = None) -> None:
    """A button that downloads `source`."""
    offer = Download(re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", file_name), source, current_language())
    key = _downloads.add(offer, st.session_state.setdefault("tab-id", uuid4()), label, file_name)
    st.link_button(
        label, f"downloads/{key}", icon=":material/download:", type="primary" if primary else "secondary", help=help
    )


def _send(request: Request) -> Response:
    offer = _downloads.find(request)
    language.set(offer.language)
    if isinstance(offer.source, Path):
        return FileResponse(offer.source, filename=offer.file_name, stat_result=offer.source.stat())
    folder = TemporaryDirectory(prefix="popengine-")  # removes itself too if the writer fails
    path = Path(folder.name, offer.file_name)
    offer.source(path)
    return FileResponse(path, filename=offer.file_name, background=BackgroundTask(folder.cleanup))


ROUTES = [Route("/downloads/{id}", _send)]
