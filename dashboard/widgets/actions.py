"""Buttons that act on what the screen shows, once and to the end.

A text that is typed just before a click reaches the server with that click. A callback was made when the page was
last drawn, and would see the text as it was then. So an action is done in the script run that its click causes.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Literal, ParamSpec, TypedDict, Unpack

import streamlit as st

from dashboard.state import current_visit, resume_visit
from dashboard.widgets.display import explained
from dashboard.widgets.waiting import busy
from popengine.errors import PopEngineError
from popengine.messages import _

P = ParamSpec("P")


class ButtonOptions(TypedDict, total=False):
    type: Literal["primary", "secondary", "tertiary"]
    icon: str | None
    help: str | None
    disabled: bool
    width: Literal["content", "stretch"] | int
    wrap: bool


def action(label: str, key: str, act: Callable[[], object], **options: Unpack[ButtonOptions]) -> None:
    """A button that calls `act` here and then draws the page anew. `act` must use no Streamlit command.

    Call it after the inputs that `act` reads. The key names what it acts on, and must not change with those inputs.
    """
    visit = current_visit()

    def press() -> None:
        if visit.acting != key:
            visit.pressed.add(key)

    st.button(label, key, on_click=press, **options)
    if key not in visit.pressed or options.get("disabled"):
        return
    with busy(_("One moment…")), _guarded():
        if key in visit.pressed:  # unless a script that is being replaced has just done it
            visit.pressed.remove(key)
            visit.acting = key
            act()
    st.rerun()


def callback(function: Callable[P, object]) -> Callable[P, None]:
    """For `on_change`. It runs before the action of the same click, and its failure stops that action."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        visit = resume_visit()
        with _guarded():
            function(*args, **kwargs)
            return
        visit.refusal = (time.monotonic(), visit.problems[-1])

    return guarded


def in_language(function: Callable[P, object]) -> Callable[P, None]:
    """For what Streamlit runs without the rest of the page: dialogs and fragments."""

    @wraps(function)
    def resumed(*args: P.args, **kwargs: P.kwargs) -> None:
        resume_visit().save_edits()
        function(*args, **kwargs)

    return resumed


def fragment(function: Callable[P, object]) -> Callable[P, None]:
    return st.fragment(in_language(function))


@contextmanager
def _guarded() -> Iterator[None]:
    visit = current_visit()
    with visit.lock:
        try:
            yield
        except (PopEngineError, OSError) as error:
            visit.problems.append(explained(error))
        finally:
            visit.acting = None
