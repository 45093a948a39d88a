"""The choices for a new run, and the button that starts it."""

import streamlit as st

from dashboard import session
from dashboard.pages.train.advanced import advanced_settings
from dashboard.pages.train.area_choice import choose_area
from dashboard.pages.train.draft import Draft, draft_of, start_draft
from dashboard.reading import reading_of
from dashboard.widgets.display import empty_state, plain, problem
from popengine.errors import PopEngineError
from popengine.grid import gauss_kruger, grid_crs
from popengine.inputs.census import Census
from popengine.messages import _
from popengine.methods import METHODS
from popengine.region import MethodName, Region
from popengine.workspace import last_duration

CELL_SIZES_M = (25, 50, 100, 250, 500, 1000)


def show_form(slug: str, saved: Region) -> None:
    reading = reading_of(saved)
    if (census := reading.projected) is None:
        empty_state(_("The census is not ready"), plain(reading.error), "regions")
        return
    draft = draft_of(slug, saved)
    left, right = st.columns(2, gap="large")
    below = st.container()
    with left:
        method = _choose_method(draft)
    with right:
        grid = {"cell_size_m": _choose_cell_size(draft), "crs": _choose_crs(draft, census)}
        area = choose_area(draft, census, below)
    with st.expander(_("Advanced settings"), icon=":material/tune:"):
        validate = st.toggle(
            _("Measure accuracy"),
            True,
            help=_("Without it the same grid is ready sooner, but has no scores, intervals or explanations."),
            **draft.widget("validate"),
        )
        settings = advanced_settings(draft, saved, method)
    region = saved.changed(**grid, model={**settings, "method": method, "area": area or {}})
    _show_start(slug, draft, region, census, validate=validate, ready=area is not None)


def _choose_method(draft: Draft) -> MethodName:
    return st.radio(
        _("Method"),
        METHODS,
        list(METHODS).index(draft.region.model.method),
        format_func=lambda method: (
            _(METHODS[method].title) + (" :green-badge[" + _("Recommended") + "]") * (method == "cells")
        ),
        captions=[_(description.summary) for description in METHODS.values()],
        **draft.widget("method"),
    )


def _choose_cell_size(draft: Draft) -> int:
    return st.segmented_control(
        _("Cell size"),
        sorted({*CELL_SIZES_M, draft.region.cell_size_m}),
        default=draft.region.cell_size_m,
        format_func=lambda size: f"{size:,} m",
        required=True,
        help=_("100 m suits most uses. Smaller cells take longer, and help only where the layers are as detailed."),
        **draft.widget("cell-size"),
    )


def _choose_crs(draft: Draft, census: Census) -> str | None:
    labels = {"albers": _("Albers equal-area, fitted to the region")}
    if zone := gauss_kruger(census.units):
        labels[zone] = _("CGCS2000 Gauss-Krüger zone ({code})", code=zone)
    labels["other"] = _("Another…")
    last = draft.region.crs or "albers"
    choice = st.selectbox(
        _("Coordinate system"),
        labels,
        list(labels).index(last if last in labels else "other"),
        format_func=labels.__getitem__,
        help=_("Keep Albers unless those who will receive the grid ask for another."),
        **draft.widget("crs"),
    )
    if choice == "other":
        code = st.text_input(_("Its code"), draft.region.crs or "", placeholder="EPSG:4543", **draft.widget("code"))
        return code.strip() or None
    return None if choice == "albers" else choice


def _show_start(slug: str, draft: Draft, region: Region, census: Census, *, validate: bool, ready: bool) -> None:
    workspace = session.workspace()
    try:
        grid_crs(census.units, region.crs)
    except PopEngineError as error:
        problem(error)
        return
    seconds = last_duration(region, validate, workspace.runs(slug).values())
    usual_name = session.usual_run_name(region)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(_("Name"), max_chars=80, placeholder=usual_name, width=300, **draft.widget("name"))
        pressed = st.button(
            _("Make the grid"), f"start-{draft.token}", type="primary", icon=":material/play_arrow:", disabled=not ready
        )
        st.container(height=38, border=False, vertical_alignment="center").caption(
            f":material/schedule: {_duration(seconds)}" if seconds else ""
        )
    if region.model.layers is not None:
        st.caption(_("{used} of {all} layers are used.", used=len(region.model.layers), all=len(region.layers)))
    if pressed:
        # Saved too, so that `popengine run` on the region file repeats this run.
        chosen = {key: getattr(region, key) for key in ("cell_size_m", "crs", "model")}
        region = workspace.change_region(slug, lambda saved: saved.changed(**chosen))
        workspace.start_run(slug, region, name.strip() or usual_name, validate=validate)
        session.select(slug)
        start_draft(slug, region)
        st.rerun()


def _duration(seconds: float) -> str:
    if seconds < 90:
        return _("Takes about {count} seconds", count=max(5, 5 * round(seconds / 5)))
    if seconds < 90 * 60:
        return _("Takes about {count} minutes", count=round(seconds / 60))
    return _("Takes about {count} hours", count=round(seconds / 3600))
