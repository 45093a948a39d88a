"""The Map page: a grid, swiped against another, with the figures for a clicked cell or a drawn area."""

from dataclasses import replace
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard import session
from dashboard.maps import MapLayer, grid_layer, map_state, show_map
from dashboard.pages.map import basemaps, census_units, side_panel
from dashboard.pages.map.views import View, difference_layer, views_of
from dashboard.widgets import job_panel
from dashboard.widgets.display import heading, number, plain
from popengine.messages import _
from popengine.runs import Run

PANEL_PX = 290


def show() -> None:
    slug = session.need_slug()
    if (job := session.awaited_job()) and (grid := job_panel.early_grid(job)):
        _show_early(slug, grid)
    else:
        _show_run(slug, session.need_run())


def _show_early(slug: str, grid: Path) -> None:
    heading(
        plain(session.need_region().name), _("The grid is ready. Comparing and counting open when its scoring ends.")
    )
    canvas, panel = _columns()
    with panel:
        job_panel.show(slug)
    with canvas:
        show_map(slug, [grid_layer(grid)], height="var(--map-height)")


def _show_run(slug: str, run: Run) -> None:
    views, state = views_of(slug, run), map_state(slug)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        left, right, subtract = _choose_views(slug, run, views)
        run = left.run or run  # the figures are those of the grid in view
        found = census_units.search(run)
        with st.popover(_("Style"), icon=":material/tune:"):
            basemap = basemaps.choose()
            opacity = st.slider(_("Opacity"), 0, 100, 100, 5, "%d%%", key="opacity", persist_state="session")
            outlines = st.toggle(_("Boundaries"), True, key="boundaries", persist_state="session")
            names = st.toggle(_("Names"), True, key="names", persist_state="session", disabled=not outlines)
    canvas, panel = _columns()
    with panel:
        _introduce(run)
        job_panel.show(slug)
        if basemap.offset:
            st.warning(_("This basemap is shifted by several hundred metres from the grid, so drawing is turned off."))
        if right and subtract:
            st.caption(
                _(
                    "Red: more people in {first}. Blue: more in {second}.",
                    first=plain(left.label),
                    second=plain(right.label),
                )
            )
        for note in dict.fromkeys(view.note for view in (left, right) if view and view.note):
            st.caption(note)
        marks = side_panel.show_point(run, views.values(), state.point) + side_panel.show_drawings(run, state)
        if not marks:
            side_panel.show_hints()
    with canvas.container(key="map-busy"), st.spinner(_("Preparing the layer…")):
        layers = [
            *_layers(left, right, subtract),
            *(census_units.boundaries(run, names) if outlines else ()),
            *found,
            *marks,
        ]
    with canvas:
        show_map(
            slug,
            layers,
            height="var(--map-height)",
            click=True,
            draw=not basemap.offset,
            basemap=basemap.layers,
            opacity=opacity / 100,
            focus=found[0].bounds if found else None,
        )


def _columns() -> tuple[DeltaGenerator, DeltaGenerator]:
    row = st.container(horizontal=True, key="map-row")
    return row.container(key="map-canvas", gap=None), row.container(width=PANEL_PX, key="map-panel")


def _choose_views(slug: str, run: Run, views: dict[str, View]) -> tuple[View, View | None, bool]:
    """What to show, what to compare it with, and whether to subtract rather than swipe."""

    def label(key: str) -> str:
        return views[key].label

    left = st.selectbox(
        _("Show"), views, format_func=label, key=f"left:{slug}:{run.folder.name}", persist_state="session"
    )
    right = st.selectbox(
        _("Compare with"),
        views,
        None,
        format_func=label,
        key=f"right:{slug}",
        placeholder=_("Nothing"),
        persist_state="session",
    )
    both_grids = bool(right and views[left].grid and views[right].grid)
    subtract = st.toggle(
        _("Difference"),
        key="difference",
        persist_state="session",
        disabled=not both_grids,
        help=_("One population grid minus the other, added up to the larger of their two cell sizes."),
    )
    return views[left], views[right] if right else None, subtract and both_grids


def _layers(left: View, right: View | None, subtract: bool) -> list[MapLayer]:
    if right is None:
        return [replace(left.layer(), side="left")]
    if subtract:
        return [difference_layer(left, right)]
    return [
        replace(left.layer(), side="left", label=left.label),
        replace(right.layer(), side="right", label=right.label),
    ]


def _introduce(run: Run) -> None:
    region = run.record.region
    with st.container(gap=None):
        st.subheader(plain(region.name + (f", {region.year}" if region.year else "")), anchor=False)
        st.caption(_("{people} people in cells of {size} m", people=number(run.record.people), size=region.cell_size_m))
    if late := [name for name in session.need_region().references if name not in region.references]:
        st.caption(_("Make a new run to compare with {names}.", names=plain(", ".join(late))))
