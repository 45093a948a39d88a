"""Choosing one of the region's saved files, or uploading one and saving it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import geopandas as gpd
import streamlit as st

from dashboard import session
from dashboard.state import choices_for, current_visit, forget, remember
from dashboard.widgets.actions import action
from dashboard.widgets.inputs import kept
from dashboard.widgets.uploads import choice_name, read_asking, upload
from dashboard.widgets.waiting import busy
from popengine.analysis.zonal import Hazard, grid_of, read_areas, read_hazard
from popengine.inputs.files import CHINA, DATUMS, is_raster
from popengine.messages import _, current_language
from popengine.runs import Run
from popengine.workspace import delete_zones, save_zones

T = TypeVar("T")


@dataclass(frozen=True)
class OwnFile:
    name: str
    path: Path
    answers: dict[str, object]
    content: gpd.GeoDataFrame | Hazard

    @property
    def key(self) -> str:
        """Tells apart two layers or sheets of one file."""
        return repr((self.name, self.path, self.answers))


def choose_file(run: Run, label: str, name: str) -> OwnFile | None:
    """A saved file or else an uploaded one, once its questions are answered. `name` is that of the choice."""
    slug, saved, chosen = session.need_slug(), session.need_region().zones, None
    if saved:
        chosen = kept(st.selectbox, f"answers/{name}/saved")(
            _("Saved with this region"), list(saved), None, placeholder=_("Choose one, or upload below")
        )
    if chosen and not session.is_viewer():
        action(
            _("Delete from the region"),
            f"delete-zones:{slug}:{chosen}",
            partial(_delete, slug, name, chosen),
            type="tertiary",
        )
    if chosen:
        return saved_file(run, chosen)
    if not (path := upload(label, name)):
        return None
    answers = {} if is_raster(path) else _datum(run, path)
    if (file := read_asking(partial(_read, run, path.name), path, **answers)) is None:
        return None
    if session.is_viewer():
        return file
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        title = kept(st.text_input, choice_name(path, "name"))(_("Keep it with the region, as"), path.stem).strip()
        action(_("Save"), f"save-zones:{slug}:{name}", partial(_save, slug, name, title, file))
    return file


def saved_file(run: Run, name: str) -> OwnFile:
    zones = session.need_region().zones[name]
    return _read(run, name, zones.path, **zones.model_dump(exclude={"path"}, exclude_defaults=True))


def last_result(name: str, inputs: tuple[object, ...], compute: Callable[[], T], text: str) -> T:
    """What `compute` gave last, made again only when its inputs or its labels' language change."""
    inputs = (*inputs, current_language())
    place = st.empty()  # Taken in every run of the script. If what follows moved, it would show twice during a wait.
    if st.session_state.get(name, [None])[0] != inputs:
        with place.container(), busy(text):
            st.session_state[name] = (inputs, compute())
        place.empty()
    return st.session_state[name][1]


def _datum(run: Run, path: Path) -> dict[str, object]:
    if not CHINA.intersects(grid_of(run).geographic_extent.geom):
        return {}
    datum = kept(st.selectbox, choice_name(path, "datum"))(
        _("Its coordinates come from"),
        DATUMS,
        None,
        lambda key: _(DATUMS[key]),
        placeholder=_("As the file says"),
        help=_("Amap and Baidu shift places by about 500 m."),
    )
    return {"datum": datum}


@st.cache_resource(max_entries=8, show_spinner=False, hash_funcs=session.BY_FOLDER)
def _read(run: Run, name: str, path: Path, **answers: object) -> OwnFile:
    content = read_hazard(run, path, **answers) if is_raster(path) else read_areas(path, grid_of(run), **answers)
    return OwnFile(name, path, answers, content)


def _save(slug: str, name: str, title: str, file: OwnFile) -> None:
    save_zones(session.workspace(), slug, title, file.path, file.answers)
    remember(f"answers/{name}/saved", title)
    before, after = (choice_name(path, "") for path in (file.path, session.need_region().zones[title].path))
    for choice, value in list(choices_for().values.items()):
        if choice.startswith(before):
            remember(after + choice.removeprefix(before), value)
    current_visit().visitor.remove_uploads(slug, name)


def _delete(slug: str, name: str, title: str) -> None:
    delete_zones(session.workspace(), slug, title)
    forget(f"answers/{name}/saved")
