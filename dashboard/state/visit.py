"""One browser tab's stay, from loading the dashboard until it is closed or reloaded."""

import math
import os
import re
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from typing import TypeVar, cast
from uuid import uuid4

import streamlit as st
from cachetools import LRUCache
from pydantic import JsonValue

from dashboard.state.choices import Binding, Choices
from popengine.messages import LANGUAGES, language
from popengine.workspace import Visitor

WORKSPACE_VARIABLE = "POPENGINE_WORKSPACE"
SAME_CLICK_S = 1
"""Leaving a field and pressing a button may arrive apart, though one click did both."""

T = TypeVar("T")


@dataclass
class Visit:
    """It is changed without Streamlit, which may stop a script at any use of `st.session_state` or of a command."""

    visitor: Visitor
    language: str
    secrets: Choices
    page: str | None = None
    """None until the first page is drawn."""
    slug: str | None = None
    choices: dict[str | None, Choices] = field(default_factory=dict)
    bindings: dict[str, Binding] = field(default_factory=dict)
    """By widget key."""
    pressed: set[str] = field(default_factory=set)
    """The keys of buttons whose actions are yet to be done."""
    acting: str | None = None
    lock: RLock = field(default_factory=RLock)
    """Held during an action, so that the page is not drawn from half of it."""
    problems: list[str] = field(default_factory=list)
    refusal: tuple[float, str] = (-math.inf, "")
    """When an edit was last refused, and why."""
    notices: list[str] = field(default_factory=list)
    downloads: list[str] = field(default_factory=list)
    taken_files: set[str] = field(default_factory=set)
    """The keys of upload boxes that have been emptied."""
    map_moves: dict[str, tuple[str, tuple[float, float, float, float]]] = field(default_factory=dict)
    """For each map, the id and the bounds of the last move that was asked of it."""
    next_page: str | None = None

    def save_edits(self) -> None:
        """Keep what the planner has changed in any widget, whether or not that widget is drawn again."""
        for key, binding in list(self.bindings.items()):
            if key not in st.session_state:
                self.bindings.pop(key, None)
            elif (value := st.session_state[key]) != binding.shown:
                binding.choices.save(binding.name, binding.as_choice(value))
                binding.shown, binding.on_screen = value, True

    def drop_presses_after_refusal(self) -> None:
        """Or the action would use the value from before the edit."""
        refused_at, reason = self.refusal
        if self.pressed and time.monotonic() - refused_at < SAME_CLICK_S:
            self.pressed.clear()
            self.problems.append(reason)


_visit: ContextVar[Visit] = ContextVar("visit")
_secrets: LRUCache[Visitor, Choices] = LRUCache(1024)


def resume_visit() -> Visit:
    """The visit whose script this thread runs. Messages are in its language from here on."""
    if "visit" not in st.session_state:
        st.session_state["visit"] = _begin()
    visit: Visit = st.session_state["visit"]
    _visit.set(visit)
    language.set(visit.language)
    return visit


def current_visit() -> Visit:
    return _visit.get(None) or resume_visit()


def _begin() -> Visit:
    """Cookies tell which browser this is, also after a reload or a restart of the server."""
    cookies = st.context.cookies
    name = cookies["visitor"] if re.fullmatch("[0-9a-f]{32}", cookies.get("visitor", "")) else uuid4().hex
    visitor = Visitor(Path(os.environ[WORKSPACE_VARIABLE], "uploads", name))
    visitor.sweep()
    secrets = _secrets.setdefault(visitor, Choices(None, None, {}))
    return Visit(visitor, language_of(cookies.get("language") or st.context.locale), secrets)


def language_of(locale: str | None) -> str:
    return next((code for code in LANGUAGES if (locale or "").lower().startswith(code)), "en")


def choices_for(*, shared: bool = False) -> Choices:
    """The choices for the open region, or those that all regions share."""
    visit = current_visit()
    slug = None if shared else visit.slug
    if slug not in visit.choices:
        visit.choices[slug] = Choices(visit.visitor, slug, visit.visitor.choices(slug))
    return visit.choices[slug]


def recall(name: str, default: T, *, shared: bool = False) -> T:
    return cast(T, choices_for(shared=shared).values.get(name, default))


def remember(name: str, value: object, *, shared: bool = False) -> None:
    """Keep a value that JSON can hold. The widget of that name, if there is one, moves to it."""
    choices_for(shared=shared).set(name, cast(JsonValue, value))


def forget(prefix: str, *, shared: bool = False) -> None:
    """Put every choice whose name starts so back to its default."""
    choices_for(shared=shared).forget(prefix)
