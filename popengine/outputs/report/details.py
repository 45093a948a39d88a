"""The evidence behind the verdict: scores, plots, where the errors are, and the check of totals."""

import numpy as np
import pandas as pd

from popengine.analysis.accuracy.comparison import Comparison
from popengine.analysis.accuracy.gis_sums import geotiff_sums, geotiff_total
from popengine.evaluation.metrics import HELD_OUT, density_groups
from popengine.inputs.questions import some_of
from popengine.messages import N_, _
from popengine.methods import METHODS
from popengine.outputs.maps.colours import diverging_scale
from popengine.outputs.report.blocks import AreaMap, Block, Plot, Plots, Sections, Table, Text
from popengine.outputs.report.estimators import estimator_label, reference_notes
from popengine.outputs.report.how_made import layer_faults
from popengine.outputs.report.paper_scores import DENSITY_TITLES, paper_tests
from popengine.runs.provenance import settings_of
from popengine.runs.run import Run

WORST_AREAS = 10
NEARLY_EMPTY = 0.1
"""Of the median count."""
NAMED_UNITS = 20
COLUMNS = {
    "misplaced_pct": (
        N_("Misplaced, %"),
        1,
        N_("The share of people who would have to move for every area to be right."),
    ),
    "median_error_pct": (
        N_("Typical error, %"),
        1,
        N_("Half of the areas have a smaller error. One where nobody was counted is right only if it gets nobody."),
    ),
    "mae": (N_("MAE"), 0, N_("Mean absolute error: the people by which an area is off, on average.")),
    "rmse": (N_("RMSE"), 0, N_("Root mean square error: like MAE, but large errors weigh more.")),
    "r2": (
        N_("R²"),
        2,
        N_(
            "How much better than giving every area the average count: 1 is perfect, and 0 is no better. Where areas"
            " were drawn to hold similar numbers, even a good grid scores near or below 0, so compare only the rows."
        ),
    ),
    "slope": (N_("Slope"), 2, N_("Below 1, populous areas get too few people and small ones too many.")),
}
"""Each measure's title, decimals and meaning."""


def evidence(run: Run, comparison: Comparison | None) -> Sections:
    sections: Sections = {}
    if comparison:
        where = N_("Where the errors are") if comparison.survey else N_("Where the test was hardest")
        sections = {
            where: _errors(comparison),
            N_("Scores"): [_scores(comparison), *reference_notes(comparison)],
            N_("By density"): _densities(comparison),
            N_("Estimates against counts"): _plots(comparison),
        }
    if faults := layer_faults(run.original):
        sections[N_("Faults in the layers")] = faults
    if tests := paper_tests(run.original):
        sections[N_("The paper's own tests")] = tests
    return sections | {N_("Check of totals"): _totals(run)}


def run_summary(run: Run) -> dict[str, str]:
    """A run's own scores in the hold-out, its size and its settings, by label, for comparing runs."""
    own = {"estimator": run.metrics["method"], "basis": HELD_OUT, "density": "all"}
    scores = {
        _(title): "–" if row[measure] is None else f"{row[measure]:z,.{decimals}f}"
        for row in run.metrics["scores"]
        if own.items() <= row.items()
        for measure, (title, decimals, _meaning) in COLUMNS.items()
    }
    size = {_("People"): f"{run.record.people:,.0f}", _("Seconds taken"): f"{sum(run.record.seconds.values()):,.0f}"}
    return scores | size | settings_of(run)


def _totals(run: Run) -> list[Block]:
    units = run.sql("SELECT name, population, people, fallback FROM units ORDER BY unit").assign(gis=geotiff_sums(run))
    sums = {
        _("In the census"): units.population.sum(),
        _("In the mapped area"): units.people.sum(),
        _("In the GeoTIFF"): geotiff_total(run),
        _("In the GeoTIFF, summed over the census units in a GIS"): units.gis.sum(),
    }
    worst = units.loc[(units.gis - units.people).abs().idxmax()]
    zonal = _(
        "The database and the table of units give every unit exactly its people. A GIS that sums the GeoTIFF comes"
        " only close, because a cell on a border is shared, and one on the outer edge is counted only in part. The"
        " largest gap is in {name}: {gis:,.0f} for its {people:,.0f} people. Tools that give a whole cell to the unit"
        " at its centre, as ArcGIS does, differ more.",
        name=worst["name"],
        gis=worst.gis,
        people=worst.people,
    )
    blocks: list[Block] = [Table(pd.DataFrame(sums.items(), columns=[_("Total"), _("People")])), Text(zonal)]
    if (evenly := units.name[units.fallback]).size and METHODS[run.record.region.model.method].learns:
        message = N_(
            "The layers show no sign of people in these units ({count:,}), so theirs were spread evenly: {names}."
        )
        blocks.append(Text(_(message, count=len(evenly), names=some_of(evenly, NAMED_UNITS))))
    return blocks


def _scores(comparison: Comparison) -> Table:
    rows = [
        {_("Grid"): estimator_label(comparison, key)}
        | {_(title): comparison.score(key)[measure] for measure, (title, _decimals, _meaning) in COLUMNS.items()}
        for key in comparison.estimates
    ]
    return Table(
        pd.DataFrame(rows),
        {_(title): decimals for title, decimals, _meaning in COLUMNS.values()},
        {_(title): _(meaning) for title, _decimals, meaning in COLUMNS.values()},
    )


def _plots(comparison: Comparison) -> list[Block]:
    plots = []
    for key, estimated in comparison.estimates.items():
        score = comparison.score(key)
        line = (score.slope, score.intercept) if pd.notna(score.slope) else None
        plots.append(Plot(estimator_label(comparison, key), comparison.counted, estimated, line))
    guide = _(
        "Each dot is an area. In a perfect grid all would lie on the dashed line. The solid line is fitted to them."
    )
    return [Text(guide), Plots(plots)]


def _densities(comparison: Comparison) -> list[Block]:
    counted = comparison.counted
    groups = density_groups(counted, comparison.areas.area.to_numpy())
    titles = {density: _(title) for density, title in DENSITY_TITLES.items()}
    shares, logs = [], []
    for key, estimated in comparison.estimates.items():
        label = {_("Grid"): estimator_label(comparison, key)}
        misplaced_pct = 50 * np.abs(estimated - counted) / counted.sum()
        shares.append(label | {title: misplaced_pct[groups[density]].sum() for density, title in titles.items()})
        logs.append(label | {title: comparison.score(key, density).log_r2 for density, title in titles.items()})
    about_shares = _(
        "Where the misplaced people are, in per cent of all the people: in the quarter of the areas with the lowest"
        " density, which hold {low:.0%} of the people, in the middle half ({middle:.0%}), and in the quarter with the"
        " highest ({high:.0%}). Lower is better.",
        **{density: counted[chosen].sum() / counted.sum() for density, chosen in groups.items()},
    )
    about_logs = _("R² between the logarithms, in which small areas count as much as large ones. Higher is better.")
    return [
        Text(about_shares),
        Table(pd.DataFrame(shares), dict.fromkeys(titles.values(), 1)),
        Text(about_logs),
        Table(pd.DataFrame(logs), dict.fromkeys(titles.values(), 2)),
    ]


def _errors(comparison: Comparison) -> list[Block]:
    areas, counted, estimated = comparison.areas, comparison.counted, comparison.estimates[comparison.own]
    if comparison.survey:
        about, estimate_title = (
            _("The grid has too many people in red areas, and too few in blue ones."),
            _("Estimated"),
        )
    else:
        about = _(
            "These are not errors of the grid, which gives each of these units exactly its census count. While that"
            " count was hidden, the method guessed too high in red units and too low in blue ones."
        )
        estimate_title = _("Guessed while hidden")
    error, count_title = estimated - counted, _("Counted")
    error_pct = 100 * error / np.maximum(counted, 1)
    tooltips = [
        f"{name}\n{count_title} {count:,.0f}\n{estimate_title} {estimate:,.0f}"
        for name, count, estimate in zip(areas["name"], counted, estimated, strict=True)
    ]
    columns = {
        _("Name"): areas["name"],
        _("Within"): areas.get("parent_name"),
        count_title: counted,
        estimate_title: estimated,
        _("Difference"): error,
        _("Difference, %"): np.where(counted > 0, error_pct, np.nan),
    }
    worst = pd.DataFrame(columns).iloc[np.argsort(-np.abs(error))[:WORST_AREAS]].dropna(axis=1, how="all")
    nearly_empty = counted < NEARLY_EMPTY * np.median(counted)
    if nearly_empty.any():
        about += " " + _("Areas with next to nobody are left blank, since any difference there is a large percentage.")
    return [
        Text(about),
        AreaMap(
            areas.geometry,
            np.where(nearly_empty, np.nan, error_pct),
            diverging_scale(_("Difference, %"), (-50, -25, -10, 10, 25, 50)),
            tooltips,
        ),
        Text(_("These areas differ most. Look in them for what the layers miss, such as dormitories.")),
        Table(worst),
    ]
