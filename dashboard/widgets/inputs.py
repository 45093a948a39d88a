"""Inputs whose values survive a change of page, tab or language, and a reload."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from inspect import signature
from typing import TYPE_CHECKING, TypeVar, cast

import streamlit as st
from pydantic import JsonValue
from streamlit.delta_generator import DeltaGenerator

from dashboard.state import Choices, choices_for, current_visit
from dashboard.state.choices import Binding
from popengine.messages import _

if TYPE_CHECKING:
    from streamlit.elements.lib.mutable_expander_container import ExpanderContainer

Widget = TypeVar("Widget", bound=Callable[..., object])

DEFAULT_ARGUMENTS = ("value", "index", "default")

_signature = cache(signature)


def kept(widget: Widget, name: str, *, shared: bool = False, secret: bool = False) -> Widget:
    """A Streamlit input that shows and saves the choice `name`: `kept(st.radio, "export/area")(label, options)`.

    Options are untranslated texts or numbers. A choice belongs to the open region unless it is `shared`. A `secret`
    one is shared, and stays in the server's memory.
    """

    def draw(*args: object, **kwargs: object) -> object:
        choices = current_visit().secrets if secret else choices_for(shared=shared)
        given = _signature(widget).bind(*args, **kwargs).arguments
        options = list(given.get("options", ()))
        # Browsers know an option by its label, so a widget whose labels change must be a new one.
        labels = list(map(given.get("format_func") or str, options))
        key = _key(choices, name, labels, [given.get(argument) for argument in DEFAULT_ARGUMENTS])
        if name in choices.values:
            value = choices.values[name]
            if "options" not in given or given.get("accept_new_options") or value is None or value in options:
                _restore(key, value)
            elif isinstance(value, list):
                _restore(key, [item for item in value if item in options])
        result = widget(*args, **kwargs, key=key)
        _bind(key, choices, name)
        return result

    return cast(Widget, draw)


def show_tabs(tabs: Mapping[str, Callable[[], object]], name: str) -> None:
    """Tabs by untranslated title. Only the open one is drawn: it is quicker, and a hidden map cannot fit itself."""
    choices, titles = choices_for(), {_(title): title for title in tabs}
    key = _key(choices, name, list(titles))
    if (title := choices.values.get(name)) in tabs:
        _restore(key, _(str(title)))
    drawn = st.tabs(list(titles), key=key, on_change="rerun")
    _bind(key, choices, name, lambda label: titles[str(label)])
    for tab, draw in zip(drawn, tabs.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def expander(label: str, name: str, expanded: bool = False, *, icon: str | None = None) -> DeltaGenerator | None:
    """A `kept_expander` whose contents are drawn only while it is open. Gives None while it is closed."""
    box = kept_expander(label, name, expanded, icon=icon)
    return box if box.open else None


def kept_expander(label: str, name: str, expanded: bool = False, *, icon: str | None = None) -> "ExpanderContainer":
    """An expander that stays as the planner left it."""
    choices = choices_for()
    key = _key(choices, name, label, expanded)
    if name in choices.values:
        _restore(key, choices.values[name])
    box = st.expander(label, expanded, key=key, icon=icon, on_change="rerun")
    _bind(key, choices, name)
    return box


def _key(choices: Choices, name: str, *identity: object) -> str:
    digest = hashlib.sha256(repr((choices.slug, choices.resets[name], identity)).encode())
    return f"{name}:{digest.hexdigest()[:12]}"


def _restore(key: str, value: JsonValue) -> None:
    """Only until the browser has it: a value sent later could overwrite an edit that is on its way."""
    binding = current_visit().bindings.get(key)
    if not (binding and binding.on_screen):
        if binding:
            binding.shown = value
        st.session_state[key] = value


def _bind(
    key: str, choices: Choices, name: str, as_choice: Callable[[JsonValue], JsonValue] = lambda value: value
) -> None:
    value = st.session_state[key]
    current_visit().bindings.setdefault(key, Binding(choices, name, value, as_choice)).shown = value
