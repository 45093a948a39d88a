"""The files that a planner brings, and the questions that they raise."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import streamlit as st

from dashboard import session
from dashboard.widgets.display import plain
from popengine.errors import PopEngineError
from popengine.inputs.files import save_uploads
from popengine.inputs.questions import Question
from popengine.messages import _

T = TypeVar("T")
KEPT_SECONDS = 7 * 24 * 3600


def drop_box(
    label: str, key: str, take: Callable[[list[Any]], object], *, several: bool = True, suffix: str | None = None
) -> None:
    """A box that hands its files to `take` and empties itself, so that they do not stay in the server's memory."""
    box = f"{key}:{st.session_state.get(key, 0)}"

    def dropped() -> None:
        if files := st.session_state[box]:
            st.session_state[key] = st.session_state.get(key, 0) + 1
            take(files if several else [files])

    if st.file_uploader(label, suffix, accept_multiple_files=several, key=box, on_change=dropped):
        dropped()  # a restarted server knows no callbacks yet
        st.rerun()


def waiting_room(purpose: str) -> Path:
    """This browser's own folder for unfinished work, which outlasts a reload and a restart of the server."""
    uploads = session.workspace().folder / "uploads"
    for room in uploads.glob("*/*"):
        with suppress(OSError):  # another browser may be clearing it too
            if time.time() - room.stat().st_mtime > KEPT_SECONDS:
                shutil.rmtree(room)
    return uploads / session.visitor() / purpose


def upload(label: str, key: str) -> Path | None:
    """One file, or a shapefile given as its parts, for as long as the browser tab lasts."""
    files = st.file_uploader(label, accept_multiple_files=True, key=f"upload-{key}")
    ids, saved = [file.file_id for file in files], f"saved-{key}"
    if not files:
        st.session_state.pop(saved, None)
        return None
    if st.session_state.get(saved, [None])[0] != ids:
        folder = TemporaryDirectory(prefix="popengine-", ignore_cleanup_errors=True)
        st.session_state[saved] = (ids, folder, save_uploads(files, Path(folder.name)))
    paths = st.session_state[saved][2]
    if len(paths) != 1:
        raise PopEngineError(_("Give one file at a time, or all the parts of one shapefile."))
    return paths[0]


def read_asking(read: Callable[..., T], path: Path, **answers: Any) -> T | None:
    """What `read` gives, once the planner has answered each question that the file raises."""
    try:
        return read(path, **answers)
    except Question as question:
        key = f"{path}-{question.key}-{answers}"
        if question.options == (True,):
            answer = st.checkbox(plain(_("{problem} Swap them.", problem=question.text)), key=key)
        else:
            free = question.key == "crs"
            hint = _("Choose, or type a code such as EPSG:4326") if free else _("Choose one")
            options = {"accept_new_options": free, "placeholder": hint, "key": key}
            answer = st.selectbox(plain(question.text), question.options, None, **options)
        if question.key in answers and answer == answers[question.key]:
            return None
        return read_asking(read, path, **answers | {question.key: answer}) if answer else None


def with_answers(level: dict[str, Any], answers: dict[str, Any]) -> dict[str, Any]:
    """A census level's keys with answers laid over them. A question on rows has the key `rows."COLUMN"`."""
    rows = {key[len('rows."') : -1]: value for key, value in answers.items() if key.startswith("rows.")}
    others = {key: value for key, value in answers.items() if not key.startswith("rows.")}
    return level | {"rows": level.get("rows", {}) | rows} | others
