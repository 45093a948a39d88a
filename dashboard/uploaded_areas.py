"""Files that a planner brings to count in or clip to. They last as long as the browser tab."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import streamlit as st

from dashboard.display import plain
from popengine.errors import PopEngineError
from popengine.inputs.archives import save_uploads
from popengine.inputs.questions import Question
from popengine.messages import _

T = TypeVar("T")


def upload(label: str, key: str) -> Path | None:
    """One file, or a shapefile given as its parts."""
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
