"""What one browser tab has chosen: its language, region and run."""

import os
import re
from pathlib import Path
from typing import Any
from uuid import uuid4

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from dashboard.navigation import page as page
from popengine.messages import LANGUAGES, _
from popengine.methods import METHODS
from popengine.region import Region, read_region
from popengine.runs.run import Run
from popengine.workspace import Workspace, run_name

WORKSPACE_VARIABLE = "POPENGINE_WORKSPACE"
BY_FOLDER: dict[Any, Any] = {Run: lambda run: str(run.folder)}
"""How caches tell runs apart, since a run never changes."""


class NoRegionError(Exception):
    """A page needs a region, and the workspace has none."""


class NoRunError(Exception):
    """A page needs a run, and the region has none."""


def workspace() -> Workspace:
    return Workspace(Path(os.environ[WORKSPACE_VARIABLE]))


def visitor() -> str:
    """This browser's own id. A cookie carries it over a reload, and over a restart of the server."""
    earlier = re.fullmatch("[0-9a-f]{32}", st.context.cookies.get("visitor", ""))
    return st.session_state.setdefault("visitor", earlier[0] if earlier else uuid4().hex)


def language() -> str:
    """The language last switched to, or else the browser's. Fragments and callbacks find it here too."""
    if get_script_run_ctx(suppress_warning=True) is None:
        return "en"
    return language_of(st.session_state.get("language") or st.context.cookies.get("language") or st.context.locale)


def language_of(locale: str | None) -> str:
    return next((code for code in LANGUAGES if (locale or "").lower().startswith(code)), "en")


def select(slug: str | None, run_id: str | None = None) -> None:
    """Choose a region and one of its runs. With no run id, the choice follows the newest run."""
    st.session_state.update(slug=slug, run_id=run_id)


def follows_newest() -> bool:
    return st.session_state.get("run_id") is None


def current_slug() -> str | None:
    return st.session_state.get("slug")


def current_run() -> Run | None:
    runs = workspace().runs(slug) if (slug := current_slug()) else {}
    return runs.get(st.session_state.get("run_id", "")) or next(iter(runs.values()), None)


def usual_run_name(region: Region) -> str:
    return f"{_(METHODS[region.model.method].title)}, {region.cell_size_m:,} m"


def run_labels(slug: str) -> dict[str, str]:
    """The names of a region's runs by id, newest first. Runs of one name are told apart by when they were made."""
    runs = workspace().runs(slug)
    names = {run_id: run_name(run) for run_id, run in runs.items()}
    return {
        run_id: name
        if list(names.values()).count(name) == 1
        else f"{name} · {runs[run_id].record.created.astimezone():%Y-%m-%d %H:%M:%S}"
        for run_id, name in names.items()
    }


def need_slug() -> str:
    if slug := current_slug():
        return slug
    raise NoRegionError


def need_region() -> Region:
    return read_region(workspace().region_file(need_slug()))


def need_run() -> Run:
    if run := current_run():
        return run
    raise NoRunError(need_slug())
