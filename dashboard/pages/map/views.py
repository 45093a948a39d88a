"""Everything that can be put on either side of the swipe."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st

from dashboard import session
from dashboard.maps import MapLayer, grid_layer, raster_layer, shape_layer
from dashboard.pages.map.census_units import titled_units
from popengine.messages import _
from popengine.outputs.maps import (
    density_scale,
    difference_raster,
    difference_scale,
    quantile_scale,
    raster_sample,
    reliability_scale,
)
from popengine.runs import RELIABILITY, Run, covariate_labels, covariate_raster

_sample = st.cache_resource(max_entries=16, show_spinner=False)(raster_sample)


@dataclass(frozen=True)
class View:
    label: str
    layer: Callable[[], MapLayer]
    grid: Path | None = None
    """Its people per cell, if it is a population grid."""
    note: str = ""
    run: Run | None = None


def views_of(slug: str, run: Run) -> dict[str, View]:
    """The chosen run comes first."""
    runs, labels = {run.folder.name: run} | session.workspace().runs(slug), session.run_labels(slug)
    views = {f"run:{key}": _ours(one, labels.get(key, key)) for key, one in runs.items()}
    views |= {f"reference:{name}": _reference(run, name) for name in run.references}
    views["census"] = View(_("Census by unit"), partial(_census, run))
    if (reliability := run.folder / RELIABILITY).exists():
        note = _("Uncertainty is half the width of the 80% range, in per cent of the estimate. Lower is better.")
        views["reliability"] = View(
            _("Uncertainty"), partial(raster_layer, reliability, reliability_scale()), note=note
        )
    for name, label in covariate_labels(run, mappable=True).items():
        views[f"covariate:{name}"] = View(_("Input · {name}", name=label), partial(_covariate, run, name, label))
    return views


def reference_label(run: Run, name: str) -> str:
    year = run.metrics["references"][name]["year"]
    return f"{name} ({year})" if year and str(year) not in name else name


def difference_layer(first: View, second: View) -> MapLayer:
    assert first.grid and second.grid
    path = difference_raster(first.grid, second.grid)
    title = _("Difference, people per hectare")
    return raster_layer(path, difference_scale(title, _sample(path, per_ha=True)), per_ha=True)


def _ours(run: Run, name: str) -> View:
    return View(_("Our grid: {name}", name=name), partial(grid_layer, run.grid), run.grid, run=run)


def _reference(run: Run, name: str) -> View:
    ambient = run.metrics["references"][name]["ambient"]
    note = _("LandScan counts where people are over 24 hours, not where they live.") if ambient else ""
    return View(reference_label(run, name), partial(grid_layer, run.references[name]), run.references[name], note)


def _census(run: Run) -> MapLayer:
    units = titled_units(run, "units")
    return shape_layer(units, values=units["people_per_ha"], scale=density_scale())


def _covariate(run: Run, name: str, label: str) -> MapLayer:
    path = covariate_raster(run, name)
    return raster_layer(path, quantile_scale(label, _sample(path)))
