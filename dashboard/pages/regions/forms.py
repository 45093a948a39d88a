"""Saving each choice as it is made, without undoing what another browser has done."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import streamlit as st

from dashboard import session
from dashboard.widgets.display import plain
from dashboard.widgets.uploads import waiting_room, with_answers
from popengine.errors import PopEngineError
from popengine.inputs.census import BASES
from popengine.inputs.files import DATUMS, crs_label
from popengine.inputs.questions import Question
from popengine.messages import N_, _
from popengine.region import CensusLevel, Region
from popengine.region.layers import KINDS
from popengine.workspace.editing import LayerEditor

WORDS: dict[str, dict[Any, str]] = {
    "unit": {1: N_("People"), 1000: N_("Thousands"), 10_000: N_("Ten thousands (万人)"), 1_000_000: N_("Millions")},
    "decimal": {".": N_("A point: 1,234.5"), ",": N_("A comma: 1.234,5")},
    "duplicates": {"add": N_("Add them up"), "first": N_("Keep the first"), "separate": N_("They are separate places")},
    "swap_axes": {False: N_("Longitude first"), True: N_("Latitude first")},
    "density": {False: N_("People per cell"), True: N_("People per km²")},
    "basis": BASES,
    "datum": DATUMS,
    "kind": KINDS,
}


class Form(ABC):
    """Widgets for the keys of one table of the region file. Each saves its value, and starts afresh after any change.

    They save in callbacks, because Streamlit calls those of the page that the planner saw.
    """

    @abstractmethod
    def choose(self, **keys: Any) -> None:
        """Save these keys."""

    def key(self, name: str) -> str:
        """New for each session too: a restarted server misses a change, and must not show it as if it were saved."""
        version = repr((self, st.session_state.setdefault("tab-id", uuid4())))
        return f"{name}:{hashlib.sha256(version.encode()).hexdigest()[:12]}"

    def bind(self, name: str, save: Callable[[Any], object] | None = None) -> dict[str, Any]:
        """Widget options that save its value, by default as the key `name`."""
        key = self.key(name)
        store = save or (lambda value: self.choose(**{name: value}))
        return {"key": key, "on_change": lambda: store(st.session_state[key])}

    def select(self, label: str, name: str, options: Iterable[Any], value: object, *, asked: bool = False) -> None:
        options, words = list(options), {None: N_("Automatic"), "": N_("None"), **WORDS.get(name, {})}
        st.selectbox(
            label,
            options,
            options.index(value) if value in options else None,
            format_func=lambda option: _(words[option]) if option in words else str(option),
            placeholder=_("Choose one") if asked else _("Automatic"),
            width=400 if asked else "stretch",
            **self.bind(f"{label}:{name}", lambda chosen: self.choose(**{name: chosen})),
        )

    def crs(self, value: str | None, question: Question | None = None) -> None:
        label = _("Your answer") if question else _("Coordinate system")
        st.selectbox(
            label,
            question.options if question else [value] if value else [],
            0 if value else None,
            format_func=crs_label,
            placeholder=_("Choose, or type a code such as EPSG:4547") if question else _("As the file says"),
            accept_new_options=True,
            width=500 if question else "stretch",
            **self.bind(label, lambda chosen: self.choose(crs=chosen)),
        )

    def shift(self, value: Iterable[float] | None) -> None:
        save = self.bind("shift", lambda text: self.choose(shift=text.replace(",", " ").split() or None))
        st.text_input(_("Shift to WGS 84 (3 or 7 numbers)"), " ".join(map(str, value or ())), **save)

    def credit(self, value: str | None) -> None:
        st.text_input(_("Source, as the report should credit it"), value, **self.bind("credit"))

    def ask(self, question: Question) -> None:
        st.info(plain(question.text), icon=":material/help:")
        if question.key == "crs":
            self.crs(None, question)
        elif question.options and question.key != "counts":  # a list, which has a widget of its own
            self.select(_("Your answer"), question.key, question.options, None, asked=True)


@dataclass(frozen=True)
class Editor(Form):
    """A region as it was when the page was drawn, and the census level on show."""

    slug: str
    region: Region
    number: int = 0

    @property
    def file(self) -> Path:
        return session.workspace().region_file(self.slug)

    @property
    def layers(self) -> LayerEditor:
        return LayerEditor(session.workspace(), self.slug, waiting_room(f"layer-{self.slug}"))

    @property
    def level(self) -> CensusLevel:
        return self.region.census[self.number]

    def save(self, **changes: Any) -> None:
        def change(saved: Region) -> Region:
            if any(getattr(saved, key) != getattr(self.region, key) for key in changes):
                raise PopEngineError(
                    _("Someone else has just changed this region, so your change was not saved. Please redo it.")
                )
            return saved.changed(**changes)

        session.workspace().change_region(self.slug, change)

    def choose(self, **keys: Any) -> None:
        levels: list[object] = list(self.region.census)
        levels[self.number] = with_answers(dict(self.level), keys)
        self.save(census=levels)
