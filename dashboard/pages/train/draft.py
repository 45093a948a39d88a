"""The settings that the form starts from."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import streamlit as st

from popengine.region import Region


@dataclass(frozen=True)
class Draft:
    """A new draft has new widget keys, which makes the form forget what was typed into the last one."""

    region: Region
    token: str

    def widget(self, name: str) -> dict[str, Any]:
        """The options that make a widget keep its value while it is hidden or another page is open."""
        return {"key": f"{name}-{self.token}", "persist_state": "session"}


def draft_of(slug: str, region: Region) -> Draft:
    return st.session_state.get(f"draft:{slug}") or start_draft(slug, region)


def start_draft(slug: str, region: Region) -> Draft:
    st.session_state[f"draft:{slug}"] = draft = Draft(region, uuid4().hex)
    return draft
