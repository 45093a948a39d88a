"""Setting the people of a site that is drawn or uploaded."""

from collections.abc import Sequence
from functools import partial

import geopandas as gpd
import streamlit as st

from dashboard import session
from dashboard.maps import ACCENT, drawn_shapes, shape_layer
from dashboard.pages.adjust.canvas import Marks, state_of
from dashboard.state import current_visit, forget, recall, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain
from dashboard.widgets.inputs import kept
from dashboard.widgets.uploads import read_asking, upload
from dashboard.widgets.waiting import busy
from popengine.adjustment import CORRECTION_KINDS, Correction, CorrectionKind, TooManyPeopleError, corrections_of
from popengine.analysis.zonal import count_people, grid_of, read_areas
from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.runs import Run, status_of, year_of
from popengine.workspace import correct_run

UPLOAD = "adjust-sites"
SITE = "adjust/site/"
"""The start of the names of the choices that belong to one site."""


def show_correcting(slug: str, run: Run) -> Marks:
    kinds: list[CorrectionKind] = ["empty", "known"]
    kind = kept(st.radio, "adjust/kind")(
        _("What do you know?"),
        kinds,
        format_func=lambda kind: _(CORRECTION_KINDS[kind]),
        horizontal=True,
        help=_("The rest of the site's census unit shares what is left. No other unit changes."),
    )
    return _show(slug, run, kind)


def show_adding(slug: str, run: Run) -> Marks:
    st.caption(_("This makes a scenario: a new run whose total is higher. The grid that it comes from stays as it is."))
    return _show(slug, run, "add")


def _show(slug: str, run: Run, kind: CorrectionKind) -> Marks:
    if drawings := state_of(slug).drawings:
        sites, source = drawn_shapes(drawings[-1:]).to_frame("geometry"), None
    else:
        st.info(_("Zoom in, and draw the site with the tools on the map."), icon=":material/pentagon:")
        label = _("Or upload polygons") if kind == "empty" else _("Or upload polygons with a column `people`")
        path = upload(label, UPLOAD)
        if not path or (sites := read_asking(partial(read_areas, near=grid_of(run)), path)) is None:
            return Marks(draw=True)
        source = path.name
    with st.container(border=True):
        _show_form(slug, run, kind, sites, source)
    layer = shape_layer(sites, colour=ACCENT, weight=3)
    return Marks([layer], draw=True, focus=layer.bounds if source or recall(SITE + "suggested", False) else None)


def _show_form(slug: str, run: Run, kind: CorrectionKind, sites: gpd.GeoDataFrame, source: str | None) -> None:
    """`source` is the name of the uploaded file, which holds its own numbers and notes."""
    with busy(_("Counting people")):
        now = count_people(run, sites.geometry)["people"].sum()
    st.markdown(_("The grid now has **{people}** people here.", people=number(now)))
    year = year_of(run) if status_of(run) else None
    with st.container(horizontal=True):
        if kind != "empty" and not source:
            label = _("New residents") if kind == "add" else _("People who live here")
            sites = sites.assign(people=kept(st.number_input, SITE + "people")(label, 0, 10**9, None, step=1))
        if kind == "add":
            year = kept(st.number_input, "adjust/scenario-year")(_("Year of the scenario"), 1900, 2200, year, step=1)
    if not source:
        sites = sites.assign(
            note=kept(st.text_input, SITE + "note")(_("Note"), placeholder=_("What it is, and how you know"))
        )

    typed = repr((source, sites.to_wkt().drop(columns="note", errors="ignore").to_numpy().tolist()[:1]))

    def apply(kind: CorrectionKind) -> None:
        if kind != "empty" and not source and sites["people"].isna().any():
            raise PopEngineError(_("Type the number of people first."))
        try:
            _apply(
                slug,
                run,
                corrections_of(run, sites, kind, source or _("Drawn shapes")),
                year if kind == "add" else None,
            )
        except TooManyPeopleError as error:
            remember(SITE + "refusal", [typed, str(error)])

    with st.container(horizontal=True):
        action(_("Apply"), f"adjust-apply:{slug}:{kind}", partial(apply, kind), type="primary")
        action(_("Cancel"), f"adjust-cancel:{slug}", partial(_clear, slug), type="tertiary")
    refused, refusal = recall(SITE + "refusal", ["", ""])
    if kind == "known" and refused == typed:
        st.warning(plain(refusal))
        action(_("Add them as new residents"), f"adjust-instead:{slug}", partial(apply, "add"))


def _apply(slug: str, run: Run, corrections: Sequence[Correction], year: int | None) -> None:
    folder = correct_run(session.workspace(), slug, run, new=corrections, year=year)
    session.select(slug, folder.name)
    _clear(slug)
    if not folder.exists():
        return  # Its job is shown instead.
    if corrections[0].kind == "add":
        session.notify(_("Done. The map now shows the scenario."))
    else:
        session.notify(_("Done. The rest of the census unit makes up the difference: see “Show the change”."))


def _clear(slug: str) -> None:
    state_of(slug).drawings = []
    current_visit().visitor.remove_uploads(slug, UPLOAD)
    forget(SITE)
