"""Saving each choice as it is made, without undoing what another browser has done."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from dashboard import session
from dashboard.display import plain
from popengine.errors import PopEngineError
from popengine.messages import N_, _
from popengine.region import CensusLevel, Region


@dataclass(frozen=True)
class Editor:
    """A region as it was when the page was drawn, and the census level on show.

    Its methods are meant as callbacks: Streamlit calls those of the page that the planner saw.
    """

    slug: str
    region: Region
    number: int = 0

    @property
    def file(self) -> Path:
        return session.workspace().region_file(self.slug)

    @property
    def level(self) -> CensusLevel:
        return self.region.census[self.number]

    def save(self, **changes: Any) -> bool:
        """Whether the change was saved. If not, the page says why and shows the region as it now is."""

        def change(saved: Region) -> Region:
            if any(getattr(saved, key) != getattr(self.region, key) for key in changes):
                raise PopEngineError(
                    _("Someone else has just changed this region, so your change was not saved. Please redo it.")
                )
            return saved.changed(**changes)

        try:
            session.workspace().change_region(self.slug, change)
        except PopEngineError as error:
            st.error(plain(error))
            return False
        return True

    def save_level(self, **changes: Any) -> None:
        levels: list[object] = list(self.region.census)
        levels[self.number] = dict(self.level) | changes
        self.save(census=levels)

    def bind(self, name: str, save: Callable[[Any], object] | None = None) -> dict[str, Any]:
        """Widget options that save its value, by default as the level's key `name`, and reset it after any change."""
        key = self.key(name)
        store = save or (lambda value: self.save_level(**{name: value}))
        return {"key": key, "on_change": lambda: store(st.session_state[key])}

    def key(self, name: str) -> str:
        version = hashlib.sha256(self.region.model_dump_json().encode()).hexdigest()[:12]
        return f"{name}:{self.slug}:{self.number}:{version}"


def choice(
    label: str, options: Iterable[Any], value: object, words: dict[Any, str], *, is_question: bool, **widget: Any
) -> None:
    """A drop-down list of a key's values, shown as their catalogue `words` where they have any."""
    options, words = list(options), {None: N_("Automatic"), "": N_("None"), **words}
    st.selectbox(
        label,
        options,
        options.index(value) if value in options else None,
        format_func=lambda option: _(words[option]) if option in words else str(option),
        placeholder=_("Choose one") if is_question else _("Automatic"),
        width=400 if is_question else "stretch",
        **widget,
    )
