"""How the report names the grid, its baselines and its reference grids, and what makes their contest uneven."""

import rasterio

from popengine.analysis.accuracy.comparison import Comparison
from popengine.evaluation.metrics import HELD_OUT, PUBLISHED, RESCALED
from popengine.messages import N_, _
from popengine.methods import METHODS
from popengine.outputs.report.blocks import Block, Text, length
from popengine.runs.run import Run

BASELINES = {str(name): method for name, method in METHODS.items() if method.as_baseline}
NOMINAL_M_PER_DEGREE = 120_000
"""Publishers call 30 arc-seconds 1 km."""
NOTABLE_UNCOVERED_SHARE = 0.02


def estimator_label(comparison: Comparison, key: tuple[str, str]) -> str:
    """For a row of a table or a chart."""
    name, basis = key
    if key == comparison.own:
        return _("This grid") if comparison.survey else _("This grid's method")
    if basis == HELD_OUT:
        return _(BASELINES[name].title)
    message = N_("{grid}, rescaled") if basis == RESCALED else N_("{grid}, as published")
    return _(message, grid=reference_label(comparison.run, name))


def rival_phrase(run: Run, key: tuple[str, str]) -> str:
    """For the middle of a sentence."""
    name, basis = key
    if basis == HELD_OUT:
        return _(str(BASELINES[name].as_baseline))
    return _("the rescaled {grid}", grid=reference_label(run, name))


def reference_label(run: Run, name: str) -> str:
    """A reference grid's name, with its year and cell size."""
    with rasterio.open(run.references[name]) as grid:
        metres = NOMINAL_M_PER_DEGREE if grid.crs.is_geographic else grid.crs.linear_units_factor[1]
        size = length(float(f"{grid.res[1] * metres:.2g}"))
    year = run.metrics["references"][name]["year"] or _("year unknown")
    name = name.removesuffix(f" {year}")
    return _("{name} ({year}, {size} cells)", name=name, year=year, size=size)


def reference_notes(comparison: Comparison) -> list[Block]:
    run, counted, notes = comparison.run, comparison.counted, []
    year = run.record.region.year
    for name, facts in run.metrics["references"].items():
        published = comparison.estimates[name, PUBLISHED]
        sentences = [
            _(
                "As published, {grid} has {total:,.0f} people in these areas, where {counted:,.0f} were counted.",
                grid=reference_label(run, name),
                total=published.sum(),
                counted=counted.sum(),
            )
        ]
        if facts["year"] and year and facts["year"] != year:
            message = N_("{name} is for {its_year}, and the census for {year}.")
            sentences.append(_(message, name=name, its_year=facts["year"], year=year))
        if facts["ambient"]:
            sentences.append(_("{name} counts where people are over 24 hours, not where they live.", name=name))
        if (missed := counted[published == 0].sum() / counted.sum()) > NOTABLE_UNCOVERED_SHARE:
            message = N_("{name} has nobody in areas that hold {missed:.0%} of the people, so it may not cover them.")
            sentences.append(_(message, name=name, missed=missed))
        notes.append(" ".join(sentences))
    return [Text(note, small=True) for note in notes]
