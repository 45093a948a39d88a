"""Why one cell got its people: the steps from its census unit's count to its own figure, which reach it exactly."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import shapely

from popengine.analysis.explain.contents import cell_contents
from popengine.analysis.explain.weight import WHOLE_CELL, cell_of, pieces_of_unit, stored_model, weight_of
from popengine.analysis.run_cache import cached_for
from popengine.analysis.zonal.overlay import grid_of
from popengine.errors import PopEngineError
from popengine.inputs.files.transformers import transformer
from popengine.messages import N_, _
from popengine.methods import METHODS
from popengine.runs.database import quoted
from popengine.runs.run import Run

SHOWN_FACTORS = 6
LEAST_CHANGE = 0.01
ROUNDING = 1e-5
NO_MODEL = N_("This run holds no model that can be read, so the layers are one step. A new, validated run shows each.")


@dataclass(frozen=True)
class Step:
    text: str
    people: float
    """The figure so far: that of the step before, times `factor`, plus `added`."""
    factor: float = 1.0
    added: float = 0.0


@dataclass
class CellExplanation:
    people: float | None = None
    """None outside the grid."""
    unit: int | None = None
    """The census unit that gives the cell most of its people."""
    steps: list[Step] = field(default_factory=list)
    contents: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def then(self, text: str, factor: float = 1.0, added: float = 0.0) -> None:
        """Add a step, unless it changes nothing."""
        if abs(factor - 1) > ROUNDING or added:
            self.steps.append(Step(text, self.steps[-1].people * factor + added, factor, added))


def people_text(people: float) -> str:
    """Whole people, or three significant digits where they are few."""
    return f"{people:,.0f}" if people >= 100 else np.format_float_positional(people, 3, fractional=False, trim="-")


def explain_cell(run: Run, lon: float, lat: float) -> CellExplanation:
    x, y = transformer("EPSG:4326", run.record.crs).transform(lon, lat)
    # As whole numbers, by which DuckDB can skip the other row groups.
    col, row = np.floor(np.nan_to_num(~grid_of(run).transform @ (x, y), nan=-1).clip(-1, 1e9)).astype(int).tolist()
    with run.original.kept_open():
        pieces = run.original.sql(
            """SELECT row, col, unit, fraction, cell_units.people, cells.people AS in_cell,
                name, population, units.people AS mapped, fallback
            FROM cell_units JOIN cells USING (row, col) JOIN units USING (unit) WHERE row = ? AND col = ?
            ORDER BY cell_units.people DESC, population > 0 DESC, fraction DESC""",
            row,
            col,
        )
        if pieces.empty:
            return CellExplanation(notes=[_why_outside(run, x, y)])
        explanation = _explained(run.original, pieces)
    before = float(pieces.in_cell.iloc[0])
    after = float(run.sql("SELECT people FROM cells WHERE row = ? AND col = ?", row, col).iat[0, 0])
    if after != before:
        factor, added = (after / before, 0) if before else (1, after)
        explanation.then(_("Corrections and newer totals, made after the model"), factor, added)
        explanation.people = after
    return explanation


def fullest_cell(run: Run, who: str | None = None) -> tuple[float, float]:
    """The longitude and latitude of the cell with most people, or most of one group."""
    query = f"SELECT lon, lat FROM cells ORDER BY {quoted(who or 'people')} DESC LIMIT 1"
    lon, lat = cached_for(run, query, lambda: run.sql(query).iloc[0].tolist())
    return lon, lat


def _why_outside(run: Run, x: float, y: float) -> str:
    units = run.shapes()
    if names := units.name[shapely.intersects_xy(units.geometry, x, y)].tolist():
        return _("This place lies in {unit}, but outside the part of the region that this run maps.", unit=names[0])
    return _("This place lies outside the census boundaries, so the grid has no figure for it.")


def _explained(run: Run, pieces: pd.DataFrame) -> CellExplanation:
    piece = pieces.iloc[0]
    census = Step(_("Counted in the census unit {unit}", unit=piece["name"]), piece.population)
    explanation = CellExplanation(float(piece.in_cell), int(piece.unit), [census])
    try:
        explanation.contents = cell_contents(cell_of(run, pieces))
    except PopEngineError as error:
        explanation.notes.append(str(error))
    if not piece.population:
        explanation.notes.append(_("The census counts nobody in {unit}.", unit=piece["name"]))
        return explanation
    explanation.then(_("Only a part of it is mapped"), piece.mapped / piece.population)
    sizes = f"SELECT sum(fraction), sum(fraction) FILTER (people > 0) FROM {pieces_of_unit(run, int(piece.unit))}"
    size, peopled_size = run.sql(sizes).iloc[0].tolist()
    explanation.then(_("Shared evenly over its area of {cells} cells", cells=people_text(size)), 1 / size)
    if piece.fallback and METHODS[run.record.region.model.method].learns:
        message = N_("The layers show no sign of people in {unit}, so its people were spread evenly over its land.")
        explanation.notes.append(_(message, unit=piece["name"]))
    if not piece.people:
        explanation.then(_why_empty(run, pieces), 0)
        return explanation
    _add_weight(explanation, run, pieces, size, peopled_size)
    explanation.then(_("Only a part of the cell belongs to this unit"), piece.people / explanation.steps[-1].people)
    if (others := pieces[1:].query("people > 0")).size:
        explanation.then(_("From its parts in {units}", units=", ".join(others.name)), added=others.people.sum())
    raking = piece.in_cell / pieces.people.sum()
    explanation.then(_("Evened out with the cells that neighbouring units share"), raking)
    share = people_text(min(100 * piece.people * raking / piece.population, 100))
    explanation.notes.append(
        _("The model gave the cell {share}% of the people of {unit}.", share=share, unit=piece["name"])
    )
    return explanation


def _add_weight(explanation: CellExplanation, run: Run, pieces: pd.DataFrame, size: float, peopled_size: float) -> None:
    """The steps from the even share to that of a whole cell like this one."""
    piece = pieces.iloc[0]
    text = _("Only {cells} of those cells are given people", cells=people_text(peopled_size))
    explanation.then(text, size / peopled_size)
    ratio = piece.people / piece.fraction / (piece.mapped / peopled_size)
    if piece.fallback:
        explanation.then(_("Its share of habitable land, against the unit's average"), ratio)
        return
    weight = weight_of(run, pieces[:1])
    method = METHODS[run.record.region.model.method]
    if weight is None:
        explanation.then(_(method.weight), ratio)
        if method.learns:
            explanation.notes.append(_(NO_MODEL))
        return
    factors, mean = weight.factors, explanation.steps[-1].people
    if piece.fraction < WHOLE_CELL:  # A unit's part of a cell follows the buildings, and not the area.
        ratio = max(weight.people or mean * math.prod(factors.values()), piece.people) / mean
    ranked = sorted(factors, key=lambda label: -abs(np.log(factors[label])))
    shown = {label: factors[label] for label in ranked[:SHOWN_FACTORS] if abs(factors[label] - 1) >= LEAST_CHANGE}
    rest = _("Everything else") if shown else _(method.weight)
    if abs((borders := ratio / math.prod(factors.values())) - 1) >= LEAST_CHANGE:
        shown[_("The unit's border cells are divided by their buildings, not by area")] = borders
    for label, factor in shown.items():
        explanation.then(label, factor)
    explanation.then(rest, ratio / math.prod(shown.values()))


def _why_empty(run: Run, pieces: pd.DataFrame) -> str:
    if pieces.fallback.iloc[0]:
        return _("The cell is water, or land that was declared empty.")
    if model := stored_model(run):
        return model.why_empty(cell_of(run, pieces))
    return _(METHODS[run.record.region.model.method].no_weight)
