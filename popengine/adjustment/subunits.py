"""Dividing the corrected units into subunits, each with its own total.

All corrections are applied at once to the model's own run, so their order cannot matter. An empty site wins over a
known one. Added residents are subunits that lie on top of the others.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from popengine.adjustment.site_files import site_shapes
from popengine.analysis.zonal.areas import projected_onto
from popengine.analysis.zonal.cell_shares import NO_BUILDING, cell_parts
from popengine.analysis.zonal.overlay import cut, grid_of, is_sliver, subunit_shapes, subunits
from popengine.errors import PopEngineError
from popengine.grid.sharing import share_by_weight
from popengine.grid.tiles import window_of
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region.corrections import Correction
from popengine.runs.run import Run

Floats = NDArray[np.float64]

REST = "rest"
"""The kind of the subunit that no correction covers."""
TOLERANCE = 0.5
"""People, by which a typed figure may miss a unit's total."""
NEXT_TO_NOBODY = 1e-9
MAX_OVERLAP = 0.01
"""Of the smaller of two known sites. Neighbours that were drawn by hand overlap a little."""


class TooManyPeopleError(PopEngineError):
    """Known sites hold more people than their census unit."""


def divided_units(run: Run, corrections: Sequence[Correction], growth: Floats) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The subunits of the corrected units, and the rows that hold their people.

    A subunit has its `unit`, `kind`, `correction` (or -1), `people` and `shape`. A row has its `piece` (a position
    among the subunits), `row`, `col`, `building`, `fraction` and `people`. Units are scaled by their `growth`.
    """
    pieces = _pieces(run, corrections)
    if pieces.empty:
        return pieces, pd.DataFrame()
    rows = _rows(run, pieces)
    rows = rows[(pieces["kind"].to_numpy()[rows["piece"]] != "add") | (rows["building"] == NO_BUILDING)]
    pieces["area_m2"] = shapely.area(pieces["shape"])
    pieces["estimate"] = np.bincount(rows["piece"], rows["people"], len(pieces)) * growth[pieces["unit"]]
    pieces["people"] = _totals(run, pieces, corrections, subunits(run)["people"].to_numpy() * growth)
    piece = rows["piece"].to_numpy()
    evenly = ((pieces["kind"] == "add") | (pieces["estimate"] < NEXT_TO_NOBODY)).to_numpy()[piece]
    weight = np.where(evenly, rows["fraction"] * (rows["building"] == NO_BUILDING), rows["people"])
    return pieces, rows.assign(people=share_by_weight(weight, piece, pieces["people"].to_numpy()))


def _pieces(run: Run, corrections: Sequence[Correction]) -> pd.DataFrame:
    """The part of each site in each unit, and the rest of those units."""
    kinds = np.array([correction.kind for correction in corrections] + ["empty"])
    shapes, _areas_m2 = projected_onto(site_shapes(corrections), grid_of(run))
    shapes = np.append(shapes, shapely.union_all(shapes[kinds[:-1] == "empty"]))
    shapes[:-1][kinds[:-1] == "empty"] = shapely.Polygon()
    known = np.flatnonzero(kinds == "known")
    shapes[known] = _apart(shapely.difference(shapes[known], shapes[-1]), [corrections[i] for i in known.tolist()])
    sites = cut(run, shapes)
    sites = sites.assign(kind=kinds[sites["area"]], correction=sites["area"].replace(len(corrections), -1))
    units = np.unique(sites["unit"])
    rest = subunit_shapes(run, units)
    for unit, taken in sites[sites["kind"] != "add"].groupby("unit")["shape"]:
        position = np.searchsorted(units, unit)
        parts = shapely.get_parts(shapely.difference(rest[position], shapely.union_all(taken)))
        rest[position] = shapely.multipolygons(parts[~is_sliver(parts)])
    others = pd.DataFrame({"unit": units, "subunit": units, "shape": rest, "kind": REST, "correction": -1})
    return pd.concat([sites[list(others)], others[shapely.area(rest) > 0]], ignore_index=True)


def _apart(shapes: NDArray[np.object_], corrections: Sequence[Correction]) -> NDArray[np.object_]:
    """Known sites without the slivers that they share. More overlap leaves open how many people live in it."""
    left, right = shapely.STRtree(shapes).query(shapes, "intersects")
    left, right = left[left != right], right[left != right]
    area, apart = shapely.area(shapes), shapes.copy()
    shared = shapely.area(shapely.intersection(shapes[left], shapes[right]))
    for one, other, shared_m2 in zip(left, right, shared, strict=True):
        if shared_m2 > MAX_OVERLAP * min(area[one], area[other]):
            raise PopEngineError(
                _(
                    "Two sites with a known number of people overlap: {first} and {second}. Redraw or remove one.",
                    first=_label(corrections[one]),
                    second=_label(corrections[other]),
                )
            )
        if shared_m2 > 0 and corrections[one].shape > corrections[other].shape:
            apart[one] = shapely.difference(apart[one], shapes[other])
    return apart


def _rows(run: Run, pieces: pd.DataFrame) -> pd.DataFrame:
    grid, by_tile = grid_of(run), []
    for tile, batches in cell_parts(run, pieces, every_building=True):
        rows, window = pd.concat(batches), window_of(tile, grid)
        row, col = np.divmod(rows["cell"].to_numpy(), tile.width)
        rows = rows[["piece", "building", "fraction", "people"]]
        by_tile.append(rows.assign(row=row + window.row_off, col=col + window.col_off))
    return pd.concat(by_tile, ignore_index=True)


def _totals(run: Run, pieces: pd.DataFrame, corrections: Sequence[Correction], unit_people: Floats) -> Floats:
    """Each subunit's people. A site in several units is shared among them as the model had it, or else by area."""
    unit, kind, site = (pieces[name].to_numpy() for name in ("unit", "kind", "correction"))
    given = np.array([correction.people for correction in corrections] + [0.0])
    given[:-1] *= _mapped_shares(run, corrections)
    known, is_rest = kind == "known", kind == REST
    _refuse_hidden(run, corrections, given, site)
    # A site that has all of a unit's land must have all of its people.
    fills_unit = known & (np.bincount(unit, known | is_rest)[unit] == 1)
    site = site % len(given)
    fills_unit &= np.bincount(site, known & ~fills_unit, len(given))[site] > 0
    people = np.where(fills_unit, unit_people[unit], 0)
    left = np.maximum(given - np.bincount(site, people, len(given)), 0)
    estimate = pieces["estimate"].to_numpy() * (known & ~fills_unit)
    by_area = np.bincount(site, estimate)[site] < NEXT_TO_NOBODY
    people += share_by_weight(np.where(by_area, pieces["area_m2"] * ~fills_unit, estimate), site, left)
    _refuse_too_few(corrections, given, np.bincount(site, people, len(given)).astype(float))
    in_sites = np.bincount(unit, people * known, len(unit_people)).astype(float)
    has_rest = np.bincount(unit, is_rest, len(unit_people)) > 0
    _refuse_impossible(run, np.unique(unit), in_sites, unit_people, has_rest)
    filled = known & (~has_rest | (in_sites > unit_people))[unit]
    people[filled] = share_by_weight(people * known, unit, unit_people)[filled]
    return np.where(is_rest, np.maximum(unit_people - in_sites, 0)[unit], people)


def _mapped_shares(run: Run, corrections: Sequence[Correction]) -> Floats:
    """A run of part of the region holds only that part of a site, by area."""
    area = run.record.region.model.area
    if not (area.shape or area.units):
        return np.ones(len(corrections))
    shapes, _areas_m2 = projected_onto(site_shapes(corrections), grid_of(run))
    pieces = cut(run, shapes)
    mapped = np.bincount(pieces["area"], shapely.area(pieces["shape"]), len(shapes))
    in_census = shapely.area(shapely.intersection(shapes, run.shapes().union_all()))
    return np.minimum(np.divide(mapped, in_census, out=np.zeros(len(shapes)), where=mapped > 0), 1).round(6)


def _refuse_hidden(run: Run, corrections: Sequence[Correction], given: Floats, site: NDArray[np.int64]) -> None:
    for number in np.setdiff1d(np.flatnonzero(given), site):
        problem = _(
            "The site {site} lies outside the census, or within one where nobody lives. Redraw or remove one.",
            site=_label(corrections[number]),
        )
        raise PopEngineError(problem)


def _refuse_too_few(corrections: Sequence[Correction], given: Floats, placed: Floats) -> None:
    for number in np.flatnonzero(placed > given + TOLERANCE).tolist():
        problem = _(
            "The site {site} holds whole census units, which have {people:,.0f} people already.",
            site=_label(corrections[number]),
            people=placed[number],
        )
        raise PopEngineError(problem)


def _refuse_impossible(
    run: Run, units: NDArray[np.int64], in_sites: Floats, unit_people: Floats, has_rest: NDArray[np.bool_]
) -> None:
    left = (unit_people - in_sites)[units]
    too_many, stranded = units[left < -TOLERANCE], units[(left > TOLERANCE) & ~has_rest[units]]
    if not (len(too_many) or len(stranded)):
        return
    names = run.sql("SELECT name FROM units ORDER BY unit")["name"]
    if len(too_many):
        problem = _(
            "That is too many for the census unit {unit}, which has only {census:,.0f} in all: the parts of known sites"
            " within it would hold {people:,.0f}. If they came after the census, add them as new residents instead.",
            people=in_sites[too_many[0]],
            unit=names[too_many[0]],
            census=unit_people[too_many[0]],
        )
        raise TooManyPeopleError(problem)
    problem = _(
        "The corrections cover all of {units}, and leave no land for {people:,.0f} people of the census there.",
        units=some_of(names[stranded]),
        people=(unit_people - in_sites)[stranded].sum(),
    )
    raise PopEngineError(problem)


def _label(correction: Correction) -> str:
    count = _("{people:,.0f} people", people=correction.people)
    return f"{correction.note} ({count})" if correction.note else f"({count})"
