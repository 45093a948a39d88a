"""What the planner sees while the engine works."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import streamlit as st
from streamlit.runtime.scriptrunner import add_script_run_ctx

from popengine.messages import _
from popengine.progress import reporting_to

FIRST_BAR_S, NEXT_BAR_S = 1, 0.25


@contextmanager
def busy(text: str) -> Iterator[None]:
    """A spinner with its time and, after a second, a bar for the step that the engine reports.

    The bar is drawn by a thread of its own, since a Streamlit command may stop a script in the middle of its work.
    """
    slot, ended, latest = st.empty(), Event(), list[tuple[float, str]]()

    def note(step: str, done: int, total: int) -> None:
        latest[:] = [(done / total, _(step))] if done < total else []

    def draw() -> None:
        if not ended.wait(FIRST_BAR_S):
            while not ended.is_set():
                slot.progress(*bars[0]) if (bars := latest.copy()) else slot.empty()
                ended.wait(NEXT_BAR_S)
            slot.empty()

    drawer = add_script_run_ctx(Thread(target=draw, daemon=True))
    with st.spinner(text, show_time=True), reporting_to(note):
        drawer.start()
        try:
            yield
        finally:
            ended.set()
            drawer.join()
