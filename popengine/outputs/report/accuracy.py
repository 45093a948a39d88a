"""The evidence behind the verdict: scores, plots, where the errors are, and the check of totals."""

import numpy as np
import pandas as pd

from popengine.analysis.accuracy.comparison import Comparison
from popengine.analysis.accuracy.paper_tests import paper_tables
from popengine.evaluation.metrics import DENSITIES, HELD_OUT
from popengine.inputs.questions import some_of
from popengine.messages import N_, _
from popengine.methods import METHODS
from popengine.outputs.maps.colours import diverging_scale
from popengine.outputs.report.blocks import AreaMap, Block, Plot, Plots, Sections, Table, Text
from popengine.outputs.report.summary import estimator_label, reference_notes
from popengine.runs.provenance import settings_of
from popengine.runs.run import Run

WORST_AREAS = 10
COLUMNS = {
    "misplaced_pct": (
        N_("Misplaced, %"),
        1,
        N_("The share of people who would have to move for every area to be right."),
    ),
    "median_error_pct": (N_("Typical error, %"), 1, N_("Half of the areas have a smaller error than this.")),
    "mae": (N_("MAE"), 0, N_("Mean absolute error: the people by which an area is off, on average.")),
    "rmse": (N_("RMSE"), 0, N_("Root mean square error: like MAE, but large errors weigh more.")),
    "r2": (N_("R²"), 3, N_("How much of the differences between areas is captured. 1 is perfect.")),
    "slope": (N_("Slope"), 2, N_("Below 1, populous areas get too few people and small ones too many.")),
}
"""Each measure's title, decimals and meaning."""
DENSITY_TITLES = (N_("Low density"), N_("Middle density"), N_("High density"))


def evidence(run: Run, comparison: Comparison | None) -> Sections:
    sections: Sections = {}
    if comparison:
        sections = {
            _("Scores"): [_scores(comparison), *reference_notes(comparison)],
            _("By density"): _densities(comparison),
            _("Estimates against counts"): _plots(comparison),
            _("Where the errors are"): _errors(comparison),
        }
    for title, frame in paper_tables(run).items():
        decimals = {name: 3 for name, column in frame.select_dtypes(float).items() if column.abs().max() < 100}
        sections.setdefault(_("The paper's own tests"), []).extend([Text(title), Table(frame, decimals)])
    return sections | {_("Check of totals"): _totals(run)}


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
    units = run.sql("SELECT name, population, people, grid_people, fallback FROM units")
    sums = {
        _("In the census"): units.population.sum(),
        _("In the mapped area"): units.people.sum(),
        _("In the GeoTIFF"): run.sql("SELECT coalesce(sum(people), 0) FROM cells").iat[0, 0],
        _("Largest gap between the GeoTIFF and the census in one unit"): (units.grid_people - units.people).abs().max(),
    }
    zonal = _(
        "Summing the GeoTIFF over the census units puts at most {share:.3f}% of people in a neighbouring unit, because"
        " cells on a border are shared. Tools that give a whole cell to the unit at its centre, as ArcGIS does,"
        " will differ more. In the database every unit is exact.",
        share=np.ceil(run.record.mismatch_pct * 1000) / 1000,
    )
    blocks: list[Block] = [Table(pd.DataFrame(sums.items(), columns=[_("Total"), _("People")])), Text(zonal)]
    if (evenly := units.name[units.fallback]).size and METHODS[run.record.region.model.method].learns:
        message = N_(
            "The layers show no sign of people in these units ({count:,}), so theirs were spread evenly: {names}."
        )
        blocks.append(Text(_(message, count=len(evenly), names=some_of(evenly, 200))))
    return blocks


def _by_estimator(comparison: Comparison, columns: dict[str, tuple[str, str]]) -> pd.DataFrame:
    """A row for each estimator. `columns` gives each title's density group and measure."""
    return pd.DataFrame(
        {_("Grid"): estimator_label(comparison.run, key)}
        | {title: comparison.score(key, density)[measure] for title, (density, measure) in columns.items()}
        for key in comparison.estimates
    )


def _scores(comparison: Comparison) -> Table:
    return Table(
        _by_estimator(comparison, {_(title): ("all", measure) for measure, (title, *_rest) in COLUMNS.items()}),
        {_(title): decimals for title, decimals, _meaning in COLUMNS.values()},
        {_(title): _(meaning) for title, _decimals, meaning in COLUMNS.values()},
    )


def _plots(comparison: Comparison) -> list[Block]:
    plots = []
    for key, estimated in comparison.estimates.items():
        score = comparison.score(key)
        fit = _("R² {r2:.2f}, slope {slope:.2f}", r2=score.r2, slope=score.slope) if pd.notna(score.slope) else ""
        line = (score.slope, score.intercept) if fit else None
        plots.append(Plot(estimator_label(comparison.run, key), fit, comparison.counted, estimated, line))
    guide = _(
        "Each dot is an area. In a perfect grid all would lie on the dashed line. The solid line is fitted to them."
    )
    return [Text(guide), Plots(plots)]


def _densities(comparison: Comparison) -> list[Block]:
    def table(measure: str, decimals: int) -> Table:
        columns = {_(title): (density, measure) for density, title in zip(DENSITIES, DENSITY_TITLES, strict=True)}
        return Table(_by_estimator(comparison, columns), dict.fromkeys(columns, decimals))

    groups = _(
        "Per cent of people misplaced in the quarter of the areas with the fewest people per hectare, in the middle"
        " half, and in the quarter with the most. Lower is better."
    )
    logs = _("R² between the logarithms, in which small areas count as much as large ones. Higher is better.")
    return [Text(groups), table("misplaced_pct", 1), Text(logs), table("log_r2", 2)]


def _errors(comparison: Comparison) -> list[Block]:
    areas, counted, estimated = comparison.areas, comparison.counted, comparison.estimates[comparison.own]
    error = estimated - counted
    error_pct = 100 * error / np.maximum(counted, 1)
    tooltips = [
        _("{name}\nCounted {counted:,.0f}, estimated {estimated:,.0f}", name=name, counted=count, estimated=estimate)
        for name, count, estimate in zip(areas["name"], counted, estimated, strict=True)
    ]
    columns = {
        _("Name"): areas["name"],
        _("Within"): areas.get("parent_name"),
        _("Counted"): counted,
        _("Estimated"): estimated,
        _("Error"): error,
        _("Error, %"): np.where(counted > 0, error_pct, np.nan),
    }
    worst = pd.DataFrame(columns).iloc[np.argsort(-np.abs(error))[:WORST_AREAS]].dropna(axis=1, how="all")
    return [
        Text(_("Red areas were given too many people, and blue ones too few.")),
        AreaMap(areas.geometry, error_pct, diverging_scale(_("Error, %"), (-50, -25, -10, 10, 25, 50)), tooltips),
        Text(_("These areas have the largest errors. Look in them for what the layers miss, such as dormitories.")),
        Table(worst),
    ]
