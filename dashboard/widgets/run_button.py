"""The button that starts a run, with what that run will use."""

from collections.abc import Callable

import streamlit as st

from dashboard import session
from dashboard.widgets.actions import action
from dashboard.widgets.display import plain
from popengine.messages import _
from popengine.methods import METHODS, unread_settings
from popengine.region import Region, Settings
from popengine.workspace import RunOptions, last_duration, usual_run_name

TUNING = ("learners", "meta_model", "parameters", "search", "seed", "poi_radii_m", "road_radius_m")


def run_button(
    slug: str,
    region: Region,
    *,
    primary: bool = True,
    name: str = "",
    validate: bool = True,
    not_ready: str = "",
    check: Callable[[], object] = lambda: None,
    then: Callable[[], object] = lambda: session.go_to("map"),
) -> None:
    """It runs `region`, which is the saved region or a changed copy, and never saves it.

    `check` may refuse the run when the button is pressed, and `then` follows its start.
    """

    if session.is_viewer():
        return
    # Release 0.1.0 saved experiments in the region file, which may so name a removed layer or another method's keys.
    region = RunOptions.of(region).applied_to(region)
    region = region.with_settings(**{key: getattr(Settings(), key) for key in unread_settings(region.model)})

    def start() -> None:
        check()
        job = session.workspace().start_run(slug, region, name or usual_run_name(region), validate=validate)
        session.select(slug, job.out.name if job.out else None)
        then()

    with st.container(horizontal=True, vertical_alignment="center", key="run-button"):
        action(
            _("Make the grid"),
            f"start:{slug}",
            start,
            type="primary" if primary else "secondary",
            icon=":material/play_arrow:",
            disabled=bool(not_ready),
        )
        seconds = last_duration(region, validate, session.workspace().runs(slug).values())
        sentences = [_("It will use: {settings}.", settings=settings_line(region, validate)), _took(seconds)]
        st.caption(plain(not_ready or " ".join(sentences)), width="stretch")


def settings_line(region: Region, validate: bool = True) -> str:
    model = region.model
    parts = [_(METHODS[model.method].title), _("{size:,} m cells", size=region.cell_size_m)]
    if region.crs:
        parts.append(region.crs)
    if model.area.shape:
        parts.append(_("a drawn shape"))
    elif model.area.units:
        parts.append(_("chosen districts ({count})", count=len(model.area.units)))
    else:
        parts.append(_("the whole region"))
    if METHODS[model.method].learns or model.layers is not None:
        parts.append(_layers(region))
    if any(getattr(model, key) != getattr(Settings(), key) for key in TUNING):
        parts.append(_("changed model settings"))
    if not validate:
        parts.append(_("no scoring"))
    return " · ".join(parts)


def _layers(region: Region) -> str:
    used = region.used_layers()
    if not used:
        return _("no layers")
    if len(used) == len(region.layers):
        return _("every layer ({count})", count=len(used))
    left_out = [name for name in region.layers if name not in used]
    return _("every layer but {names}", names=", ".join(left_out))


def _took(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return _("The last such run took {count} s.", count=max(1, round(seconds)))
    return _("The last such run took {count} min.", count=round(seconds / 60))
