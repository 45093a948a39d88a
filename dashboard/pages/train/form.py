"""The button that starts a run, and the settings of an experiment. They are never saved in the region."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.pages.train.advanced import model_settings
from dashboard.pages.train.area_choice import AREA_MAP, choose_area
from dashboard.state import forget, recall, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import empty_state, plain
from dashboard.widgets.inputs import kept, kept_expander
from dashboard.widgets.run_button import run_button
from dashboard.widgets.waiting import busy
from popengine.errors import PopEngineError
from popengine.grid import gauss_kruger, grid_crs
from popengine.inputs.census import Census
from popengine.messages import _
from popengine.methods import METHODS
from popengine.region import Area, MethodName, Region, Settings
from popengine.workspace import RunOptions, usual_run_name
from popengine.workspace.editing import review_of

CELL_SIZES_M = (25, 50, 100, 250, 500, 1000)


def show_form(slug: str, saved: Region) -> None:
    with busy(_("Reading the census…")):
        review = review_of(saved)
    if (census := review.projected) is None:
        empty_state(_("The census is not ready"), plain(review.error), "regions")
        return
    button = st.container()
    hint = _("Another method, such as the papers' stacks, another cell size, a part of the region, or tuning.")
    if kept(st.toggle, "train/own")(_("Choose other settings for this run"), help=hint):
        _show_experiment(slug, saved, census, button)
    else:
        with button:
            run_button(slug, saved, then=_started)


def start_from(options: RunOptions | None) -> None:
    """Open the form with an earlier run's settings, or else the region's own."""
    forget("train/")
    forget(f"maps/{AREA_MAP}")
    remember("train/own", True)
    if options:
        remember("train/start", options.model_dump(mode="json"))


def _started() -> None:
    """The button goes back to the usual settings. The experiment's stay behind the switch, to be varied."""
    forget("train/own")
    forget("train/name")


def _show_experiment(slug: str, saved: Region, census: Census, button: DeltaGenerator) -> None:
    start = RunOptions.model_validate(recall("train/start", None) or RunOptions.of(saved))
    left, right = st.columns(2, gap="large")
    below = st.container()
    with left:
        method = _choose_method(start.model.method)
    with right:
        cell_size_m = _choose_cell_size(start.cell_size_m)
        crs = _choose_crs(start.crs, census)
        area = choose_area(start.model.area, census, below)
        naming = st.container()
    with kept_expander(_("Advanced settings"), "train-advanced", icon=":material/tune:"):
        hint = _("Without it the same grid is ready sooner, but has no scores, intervals or explanations.")
        validate = kept(st.toggle, "train/validate")(_("Measure accuracy"), True, help=hint)
        left_out = kept(st.multiselect, "train/left-out")(
            _("Layers to leave out"),
            saved.layers,
            [name for name in start.left_out if name in saved.layers],
            placeholder=_("None: use them all"),
        )
        model = model_settings(start.model, method, area or Area())
    region = RunOptions(cell_size_m=cell_size_m, crs=crs, model=model, left_out=tuple(left_out)).applied_to(saved)
    with naming:
        name = kept(st.text_input, "train/name")(_("Name"), max_chars=80, placeholder=usual_run_name(region))
    action(
        _("Put every setting back"), "train-reset", partial(start_from, None), type="tertiary", icon=":material/undo:"
    )
    with button:
        not_ready = "" if area else _("Choose the area below first.")
        check = partial(_check_crs, census, crs)
        run_button(slug, region, name=name.strip(), validate=validate, not_ready=not_ready, check=check, then=_started)


def _check_crs(census: Census, crs: str | None) -> None:
    if crs == "":
        raise PopEngineError(_("Type the code of the coordinate system, such as EPSG:4543."))
    grid_crs(census.units, crs)


def _choose_method(start: MethodName) -> MethodName:
    def label(method: MethodName) -> str:
        title = _(METHODS[method].title)
        return title + " :green-badge[" + _("Recommended") + "]" if method == Settings().method else title

    captions = [_(description.summary) for description in METHODS.values()]
    return kept(st.radio, "train/method")(_("Method"), METHODS, list(METHODS).index(start), label, captions=captions)


def _choose_cell_size(start: int) -> int:
    return kept(st.segmented_control, "train/cell-size")(
        _("Cell size"),
        sorted({*CELL_SIZES_M, start}),
        default=start,
        format_func=lambda size: f"{size:,} m",
        required=True,
        help=_("100 m suits most uses. Smaller cells take longer, and help only where the layers are as detailed."),
    )


def _choose_crs(start: str | None, census: Census) -> str | None:
    labels = {"albers": _("Albers equal-area, fitted to the region")}
    if zone := gauss_kruger(census.units):
        labels[zone] = _("CGCS2000 Gauss-Krüger zone ({code})", code=zone)
    labels["other"] = _("Another…")
    first = "albers" if start is None else start if start in labels else "other"
    choice = kept(st.selectbox, "train/crs")(
        _("Coordinate system"),
        labels,
        list(labels).index(first),
        format_func=labels.__getitem__,
        help=_("Keep Albers unless those who will receive the grid ask for another."),
    )
    if choice == "other":
        return kept(st.text_input, "train/crs-code")(_("Its code"), start or "", placeholder="EPSG:4543").strip()
    return None if choice == "albers" else choice
