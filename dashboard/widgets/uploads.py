"""The files that a planner brings, and the questions that they raise."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO, TypeVar

import streamlit as st

from dashboard.state import current_visit
from dashboard.widgets.actions import action, callback
from dashboard.widgets.display import plain
from dashboard.widgets.inputs import kept
from popengine.errors import PopEngineError
from popengine.inputs.files import VECTOR_PARTS
from popengine.inputs.questions import Question
from popengine.messages import _

T = TypeVar("T")


def drop_box(
    label: str, key: str, take: Callable[[list[BinaryIO]], object], *, several: bool = True, suffix: str | None = None
) -> None:
    """A box that hands its files to `take` and empties itself, so that they do not stay in the server's memory."""
    taken = current_visit().taken_files
    box = next(name for number in count() if (name := f"{key}:{number}") not in taken)

    @callback
    def dropped() -> None:
        if (files := st.session_state[box]) and box not in taken:
            taken.add(box)
            take(files if several else [files])

    if st.file_uploader(label, suffix, accept_multiple_files=several, key=box, on_change=dropped):
        dropped()  # a restarted server knows no callbacks yet
        st.rerun()


def upload(label: str, name: str) -> Path | None:
    """One file, or a shapefile given as its parts, kept for the open region until it is removed or replaced."""
    visitor, slug = current_visit().visitor, current_visit().slug
    drop_box(label, f"upload:{slug}:{name}", partial(visitor.save_uploads, slug, name))
    if not (files := visitor.uploads(slug, name)):
        return None
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(":primary[:material/draft:] " + plain(", ".join(file.name for file in files)), width="stretch")
        action(_("Remove"), f"remove:{slug}:{name}", partial(visitor.remove_uploads, slug, name), type="tertiary")
    paths = [file for file in files if file.suffix not in VECTOR_PARTS]
    if len(paths) != 1:
        raise PopEngineError(_("Give one file at a time, or all the parts of one shapefile."))
    return paths[0]


def choice_name(path: Path, topic: object) -> str:
    """The name of a choice about an upload. Each upload has a folder of its own, so a new file starts afresh."""
    return f"file/{path.parent.name}/{topic}"


def read_asking(read: Callable[..., T], path: Path, **answers: object) -> T | None:
    """What `read` gives, once the planner has answered each question that the file raises."""
    try:
        return read(path, **answers)
    except Question as question:
        answer = _ask(question, choice_name(path, (question.key, answers)))
        if answer is None or answers.get(question.key) == answer:
            return None
        return read_asking(read, path, **answers | {question.key: answer})


def _ask(question: Question, name: str) -> object:
    if question.options == (True,):
        return kept(st.checkbox, name)(plain(_("{problem} Swap them.", problem=question.text))) or None
    is_open = question.key == "crs"
    return kept(st.selectbox, name)(
        plain(question.text),
        question.options,
        None,
        accept_new_options=is_open,
        placeholder=_("Choose, or type a code such as EPSG:4326") if is_open else _("Choose one"),
    )
