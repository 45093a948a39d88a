"""Taking in the files of a new region or census level. They wait on disk, so that a reload loses nothing."""

import re
import shutil
import time
import uuid
from pathlib import Path

import streamlit as st

from dashboard import session
from dashboard.display import heading, plain
from dashboard.downloads import download
from dashboard.pages.regions.editing import Editor
from popengine.inputs.archives import SHAPEFILE_PARTS, save_uploads
from popengine.inputs.boundaries import VECTOR_SUFFIXES
from popengine.inputs.headers import YEAR
from popengine.inputs.region_archive import open_archive
from popengine.inputs.tables import TABLE_SUFFIXES
from popengine.inputs.template import write_template
from popengine.messages import _
from popengine.region import CensusLevel, Region, write_region

BOUNDARY_KEYS = {"layer", "crs", "swap_axes", "datum", "shift", "matches"}
KEPT_SECONDS = 7 * 24 * 3600


def start() -> None:
    st.query_params["add"] = "region"


def in_progress() -> bool:
    return "add" in st.query_params


def show() -> None:
    folder = _waiting_room("new")
    heading(
        _("Add a region"), _("Bring the files as you have them. You can check how they were read in the next step.")
    )
    table, boundaries = _census_files(folder)
    stem = (table or boundaries or Path()).stem
    found = re.search(rf"(?<!\d){YEAR}(?!\d)", stem)
    with st.container(horizontal=True):
        suggested = " ".join(re.sub(rf"_|(?<!\d){YEAR}(?!\d)年?", " ", stem).split())
        name = st.text_input(_("Name"), placeholder=suggested[:1].upper() + suggested[1:], max_chars=100)
        year = st.number_input(_("Census year"), 1790, 2100, int(found[0]) if found else None, width=200)
    with st.container(horizontal=True):
        if st.button(_("Add this region"), type="primary", disabled=not boundaries):
            name = name.strip() or suggested[:1].upper() + suggested[1:] or stem
            slug = session.workspace().new_region(name)
            file = session.workspace().region_file(slug)
            level = CensusLevel.model_validate(_copied(file.parent, table=table, boundaries=boundaries))
            write_region(Region(name=name, year=year, census=(level,)), file)
            _finish(folder, slug)
        if session.current_slug() and st.button(_("Cancel")):
            _finish(folder, session.current_slug())
    with st.expander(_("Open a region archive from another computer")):
        if archive := _file(_("Region archive"), folder / "archive", (".zip",)):
            _open(archive, folder)


def change_files(editor: Editor) -> None:
    """Replace a level's files, or add a level."""
    folder = _waiting_room(f"for-{editor.slug}")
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
        if editor.save(census=levels):
            _clear(folder)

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


def _waiting_room(purpose: str) -> Path:
    """This tab's own folder for uploads. The address carries its name over a reload."""
    uploads = session.workspace().folder / "uploads"
    if "upload" not in st.session_state:
        earlier = re.fullmatch("[0-9a-f]{32}", st.query_params.get("upload", ""))
        st.session_state["upload"] = earlier[0] if earlier else uuid.uuid4().hex
        for abandoned in uploads.glob("*"):
            if time.time() - abandoned.stat().st_mtime > KEPT_SECONDS:
                shutil.rmtree(abandoned, ignore_errors=True)
    return uploads / st.session_state["upload"] / purpose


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


def _file(label: str, folder: Path, suffixes: tuple[str, ...], hint: str = "") -> Path | None:
    """The file last uploaded here, in this visit or before a reload."""
    key = f"upload:{folder}:{st.session_state.get('uploads_used', 0)}"
    several = ".shp" in suffixes

    def keep() -> None:
        st.query_params["upload"] = st.session_state["upload"]
        shutil.rmtree(folder, ignore_errors=True)
        if files := st.session_state[key]:
            save_uploads(files if several else [files], folder)

    shown = st.file_uploader(f"**{label}**", accept_multiple_files=several, key=key, on_change=keep)
    saved = sorted(folder.glob("files/[!.]*/*"))
    usable = [path for path in saved if path.suffix in suffixes and path.suffix not in SHAPEFILE_PARTS]
    if saved and len(usable) != 1:
        st.warning(
            _(
                "This needs one file of these kinds: {kinds}.",
                kinds=plain(" ".join(s for s in suffixes if s not in SHAPEFILE_PARTS)),
            )
        )
        return None
    if usable and not shown:
        st.success(_("Already uploaded: {file}", file=plain(usable[0].name)))
    elif hint:
        st.caption(hint)
    return usable[0] if usable else None


def _copied(region_folder: Path, **files: Path | None) -> dict[str, object]:
    """The uploads at their places in a region's folder, each with its other parts."""
    return {
        key: shutil.copytree(path.parent, region_folder / "files" / path.parent.name, dirs_exist_ok=True) / path.name
        for key, path in files.items()
        if path
    }


def _open(archive: Path, folder: Path) -> None:
    region = open_archive(archive, opened := folder / uuid.uuid4().hex)
    slug = session.workspace().new_region(region.name)
    target = session.workspace().region_file(slug).parent
    target.rmdir()
    opened.rename(target)
    _finish(folder, slug)


def _finish(folder: Path, slug: str | None) -> None:
    _clear(folder)
    st.query_params.clear()
    session.select(slug)
    st.rerun()


def _clear(folder: Path) -> None:
    """New keys empty the upload boxes."""
    shutil.rmtree(folder, ignore_errors=True)
    st.session_state["uploads_used"] = st.session_state.get("uploads_used", 0) + 1
