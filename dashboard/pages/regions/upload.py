"""Taking in the files of a new region or census level. They wait on disk, so that a reload loses nothing."""

import re
import shutil
import uuid
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from dashboard import session
from dashboard.pages.regions.editing import Editor
from dashboard.widgets.display import heading, plain
from dashboard.widgets.downloads import download
from dashboard.widgets.uploads import drop_box, waiting_room
from popengine.inputs.census.template import write_template
from popengine.inputs.files.archives import SHAPEFILE_PARTS, save_uploads
from popengine.inputs.files.headers import YEAR
from popengine.inputs.files.tables import TABLE_SUFFIXES
from popengine.inputs.files.vectors import VECTOR_SUFFIXES
from popengine.messages import _
from popengine.region import CensusLevel, Region, write_region
from popengine.workspace.region_archive import open_archive

BOUNDARY_KEYS = {"layer", "crs", "swap_axes", "datum", "shift", "matches"}


def start() -> None:
    st.query_params["add"] = "region"
    st.session_state.update(name="", year=None)  # or the address would bring back the last region's


def in_progress() -> bool:
    return "add" in st.query_params


def show() -> None:
    folder = waiting_room("new")
    heading(
        _("Add a region"), _("Bring the files as you have them. You can check how they were read in the next step.")
    )
    table, boundaries = _census_files(folder)
    name, year = _name_and_year((table or boundaries or Path()).stem)
    with st.container(horizontal=True):
        if st.button(_("Add this region"), type="primary", disabled=not boundaries):
            file = session.workspace().region_file(session.workspace().new_region(name))
            level = CensusLevel.model_validate(_copied(file.parent, table=table, boundaries=boundaries))
            write_region(Region(name=name, year=year, census=(level,)), file)
            _finish(folder, file.parent.name)
            st.rerun()
        if slug := session.current_slug():
            st.button(_("Cancel"), on_click=_finish, args=(folder, slug))
    with st.expander(_("Open a region archive from another computer")):
        drop_box(_("Region archive"), "region-archive", partial(_open, folder), several=False, suffix="zip")


def _name_and_year(file_name: str) -> tuple[str, int | None]:
    """As typed, or else as the file's name suggests. The address carries what was typed over a reload."""
    found = re.search(rf"(?<!\d){YEAR}(?!\d)", file_name)
    words = " ".join(re.sub(rf"_|(?<!\d){YEAR}(?!\d)年?", " ", file_name).split()) or file_name
    suggested = words[:1].upper() + words[1:]
    with st.container(horizontal=True):
        name = st.text_input(_("Name"), max_chars=100, placeholder=suggested, key="name", bind="query-params")
        year = st.number_input(
            _("Census year"),
            1790,
            2100,
            None,
            placeholder=found[0] if found else None,
            width=200,
            key="year",
            bind="query-params",
        )
    return name.strip() or suggested, year or (int(found[0]) if found else None)


def change_files(editor: Editor) -> None:
    """Replace a level's files, or add a level."""
    folder = waiting_room(f"for-{editor.slug}")
    table, boundaries = _census_files(folder)

    def replace() -> None:
        """What was said of the file that stays is kept."""
        level = dict(editor.level)
        of_boundaries = {key for key in level if key.startswith("boundar")} | BOUNDARY_KEYS
        of_table = level.keys() - of_boundaries if editor.level.table else set()
        kept = (set() if boundaries else of_boundaries) | (set() if table else of_table)
        insert(editor.number, 1, {key: level[key] for key in kept})

    def insert(position: int, replaced: int, keys: dict[str, object]) -> None:
        levels: list[object] = list(editor.region.census)
        levels[position : position + replaced] = [
            keys | _copied(editor.file.parent, table=table, boundaries=boundaries)
        ]
        editor.save(census=levels)
        shutil.rmtree(folder, ignore_errors=True)

    def remove() -> None:
        editor.save(census=[level for level in editor.region.census if level is not editor.level])

    with st.container(horizontal=True):
        st.button(_("Replace with these files"), disabled=not (table or boundaries), on_click=replace)
        st.button(_("Add as a finer level"), disabled=not boundaries, on_click=insert, args=(editor.number + 1, 0, {}))
        st.button(_("Add as a coarser level"), disabled=not boundaries, on_click=insert, args=(editor.number, 0, {}))
        if len(editor.region.census) > 1:
            with st.popover(_("Remove this level")):
                st.button(_("Remove it, with its decisions"), on_click=remove, key=editor.key("remove"))
    st.caption(_("Earlier runs stay as they are."))


def _census_files(folder: Path) -> tuple[Path | None, Path | None]:
    left, right = st.columns(2, border=True)
    with left:
        hint = _("Excel, ODS or CSV. Leave this empty if the boundary file holds the counts.")
        table = _file(_("Census table"), folder / "table", TABLE_SUFFIXES, hint)
        download(_("Empty table to fill in"), "census.xlsx", write_template)
    with right:
        hint = _("A shapefile (zipped, or all its parts), GeoPackage, GeoJSON, KML, GeoParquet or zipped geodatabase.")
        suffixes = (*VECTOR_SUFFIXES, *SHAPEFILE_PARTS, *TABLE_SUFFIXES)
        boundaries = _file(_("Boundaries"), folder / "boundaries", suffixes, hint)
    return table, boundaries


def _file(label: str, folder: Path, suffixes: tuple[str, ...], hint: str) -> Path | None:
    """The file last uploaded here, in this visit or before a reload."""

    def keep(files: list[Any]) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        save_uploads(files, folder)

    drop_box(f"**{label}**", f"upload:{folder}", keep, several=".shp" in suffixes)
    kinds = [suffix for suffix in suffixes if suffix not in SHAPEFILE_PARTS]
    saved = sorted(folder.glob("files/[!.]*/*"))
    usable = [path for path in saved if path.suffix in kinds]
    if not saved:
        st.caption(hint)
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(usable) == 1:
            st.success(plain(usable[0].name), icon=":material/check:")
        else:
            st.warning(_("This needs one file of these kinds: {kinds}.", kinds=plain(" ".join(kinds))))
        st.button(_("Remove"), f"remove:{folder}", on_click=shutil.rmtree, args=(folder, True))
    return usable[0] if len(usable) == 1 else None


def _copied(region_folder: Path, **files: Path | None) -> dict[str, object]:
    """The uploads at their places in a region's folder, each with its other parts."""
    return {
        key: shutil.copytree(path.parent, region_folder / "files" / path.parent.name, dirs_exist_ok=True) / path.name
        for key, path in files.items()
        if path
    }


def _open(folder: Path, files: list[Any]) -> None:
    region = open_archive(save_uploads(files, folder)[0], opened := folder / uuid.uuid4().hex)
    slug = session.workspace().new_region(region.name)
    target = session.workspace().region_file(slug).parent
    target.rmdir()
    opened.rename(target)
    _finish(folder, slug)


def _finish(folder: Path, slug: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    st.query_params.pop("add", None)
    session.select(slug)
