"""How far to trust a grid, in a few plain sentences."""

import numpy as np

from popengine.analysis.accuracy.comparison import Comparison
from popengine.evaluation.metrics import HELD_OUT, PUBLISHED, RESCALED
from popengine.messages import N_, _
from popengine.methods import METHODS
from popengine.outputs.report.blocks import Block, Figures, Points, Text, Tone
from popengine.runs.run import Run

LEVEL_WITHIN = 0.03
"""Scores that differ by less than this share of the larger are called level."""
OUTCOMES: dict[Tone, str] = {
    "good": N_("More accurate than {rival}: {own:.1f}% of people misplaced, against {other:.1f}%."),
    "level": N_("About as accurate as {rival}: {own:.1f}% of people misplaced, against {other:.1f}%."),
    "bad": N_("Less accurate than {rival}: {own:.1f}% of people misplaced, against {other:.1f}%."),
}
BASELINES = {str(name): method for name, method in METHODS.items() if method.as_baseline}


def verdict(comparison: Comparison) -> list[Block]:
    own = comparison.score(comparison.own)
    size_km2, people = np.median(comparison.areas.area) / 1e6, np.median(comparison.counted)
    rivals = [key for key in comparison.estimates if key != comparison.own and key[1] != PUBLISHED]
    points = [_outcome(comparison, key) for key in sorted(rivals, key=lambda key: key[1] == HELD_OUT)]
    if not comparison.run.references:
        points.append(("note", _("No other grid was given to compare with. One can be added on the Regions page.")))
    figures = {
        _("Error in a typical area"): f"{own.median_error_pct:.0f}%",
        _("People put in the wrong area"): f"{own.misplaced_pct:.1f}%",
        _("Areas tested"): f"{own.units:,.0f}",
    }
    summary = _(
        "Half of the areas tested were estimated to within {error:.0f}% of their count. A typical one covers"
        " {size} km² and has {people:,.0f} people. Smaller areas are less certain, and single cells least of all.",
        error=own.median_error_pct,
        size=f"{size_km2:,.0f}" if size_km2 >= 10 else f"{size_km2:.2g}",
        people=people,
    )
    return [Figures(figures), Text(summary), Points(points), *(Text(line, small=True) for line in comparison.setting)]


def no_verdict(run: Run) -> list[Block]:
    reason = _(
        "The accuracy of this grid has not been measured: it was made without the test on hidden counts, or the census"
        " has too few units for one. Its totals match the census, which says nothing of where people are within a unit."
    )
    figures = {_("People"): f"{run.record.people:,.0f}", _("Cells"): f"{run.record.cells:,}"}
    return [Figures(figures), Points([("note", reason)])]


def estimator_label(run: Run, key: tuple[str, str]) -> str:
    name, basis = key
    if basis == HELD_OUT:
        own = name == run.record.region.model.method
        return _("This grid") if own else _(BASELINES[name].title)
    message = N_("{grid}, rescaled") if basis == RESCALED else N_("{grid}, as published")
    return _(message, grid=_dated(run, name))


def reference_notes(comparison: Comparison) -> list[Block]:
    """What makes the contest with each reference grid less than fair, in either direction."""
    notes = []
    for name, facts in comparison.run.metrics["references"].items():
        published, counted = comparison.estimates[name, PUBLISHED], comparison.counted
        year = comparison.run.record.region.year
        messages = {
            N_("As published, {grid} has {total:,.0f} people in these areas, where {counted:,.0f} were counted."): True,
            N_("The year of {name} is not known."): not facts["year"],
            N_("{name} is for {its_year}, and the census for {year}."): facts["year"]
            and year
            and facts["year"] != year,
            N_("{name} counts where people are over 24 hours, not where they live."): facts["ambient"],
            N_("{name} has nobody in areas that hold {missed:.0%} of the people, so it may not cover them."): (
                missed := counted[published == 0].sum() / counted.sum()
            )
            > 0.02,
        }
        values = {"name": name, "grid": _dated(comparison.run, name), "its_year": facts["year"], "year": year}
        values |= {"total": published.sum(), "counted": counted.sum(), "missed": missed}
        notes.append(" ".join(_(message, **values) for message, applies in messages.items() if applies))
    if notes:
        notes.append(_("Rescaled grids were given the same census totals as this one, which makes the fairer contest."))
    return [Text(note, small=True) for note in notes]


def _outcome(comparison: Comparison, key: tuple[str, str]) -> tuple[Tone, str]:
    (name, basis), run = key, comparison.run
    own, other = comparison.score(comparison.own).misplaced_pct, comparison.score(key).misplaced_pct
    tone: Tone = "level" if abs(own - other) <= LEVEL_WITHIN * max(own, other) else "good" if own < other else "bad"
    rival = _(str(BASELINES[name].as_baseline)) if basis == HELD_OUT else _dated(run, name)
    sentences = [_(OUTCOMES[tone], rival=rival, own=own, other=other)]
    if basis == RESCALED and not run.metrics["references"][name]["independent"]:
        sentences.append(_("This comparison is not independent, because the model also learnt from that grid."))
    if basis == RESCALED and tone == "bad":
        sentences.append(_("That grid may have been built from counts as fine as those of this test."))
    return tone, " ".join(sentences)


def _dated(run: Run, name: str) -> str:
    year = run.metrics["references"][name]["year"]
    return f"{name} ({year})" if year and str(year) not in name else name
