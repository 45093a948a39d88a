"""Using only a part of the files: one parent, or what the boundaries cover."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd

from popengine.inputs.census.boundaries import containing
from popengine.inputs.census.joining.subtotals import Mask, Positions, is_total_label
from popengine.inputs.census.joining.suggestions import resembling, suggest
from popengine.inputs.census.keys import code_stem, labels_of, parent_key, references, unique_keys
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region.census import COVERED

_NO_ROWS = np.array([], dtype=np.intp)


@dataclass(frozen=True)
class Areas:
    """The areas that a joined level could be cut down to. Masks and positions are of `rows` and `places`."""

    rows: pd.DataFrame
    places: gpd.GeoDataFrame
    members: dict[int, Positions]
    """The rows that each subtotal covers."""
    row_ancestors: pd.DataFrame
    place_ancestors: pd.DataFrame
    offers_units: bool
    """Whether a single unit is worth offering, because a finer level divides it."""

    @cached_property
    def listed(self) -> pd.DataFrame:
        """`key`, `name`, `parent`, `people` and `units` of each area, with its `rows` and `places`, largest first."""
        found, seen = [], set[str]()
        for source in (self._named_by_rows(), self._summed(), self._named_by_places()):
            new = [area for area in source if parent_key(area[0]) not in seen]
            seen.update(parent_key(area[0]) for area in new)
            found += new
        areas = pd.DataFrame(found, columns=["name", "parent", "rows", "places"]).astype(
            {"name": "str", "parent": "str"}
        )
        people = self.rows["population"].where(self.rows["status"].isin(["matched", "unplaced"]), 0).to_numpy()
        is_matched = (self.rows["status"] == "matched").to_numpy()
        areas["people"] = [people[rows].sum() for rows in areas["rows"]]
        areas["units"] = [is_matched[rows].sum() for rows in areas["rows"]]
        areas = areas[areas["units"] > 0].sort_values("people", ascending=False, kind="stable").reset_index(drop=True)
        return areas.assign(key=unique_keys(areas.assign(id="")))

    def inside(self, only: str, file: str) -> tuple[Mask, Mask]:
        """The rows and the places of the area that `only` names."""
        if only == COVERED:
            return self.covered_by(np.ones(len(self.places), dtype=bool))
        is_inside = np.zeros(len(self.rows), dtype=bool)
        if (area := references(self.listed).get(only)) is not None:
            rows, places = self.listed.loc[area, ["rows", "places"]]
        elif (row := references(self.rows).get(only)) is not None:
            position = self.rows.index.get_loc(row)
            rows, places = np.append(self.members.get(position, _NO_ROWS), position), _NO_ROWS
        else:
            problem = _("{file} has no area called {name}.", file=file, name=only)
            raise Question(problem, "only", [*self.listed["key"], COVERED])
        if len(places):
            return self.covered_by(np.isin(np.arange(len(self.places)), places))
        is_inside[rows] = True
        return is_inside, self._places_of(is_inside)

    def within(self, above: gpd.GeoDataFrame) -> tuple[Mask, Mask]:
        """The rows and places in the units of a coarser level, by where they lie or by the parent that they name."""
        is_inside = containing(self.places.geometry, above.geometry) >= 0
        codes = tuple(above["id"][above["id"].str.len() > 2].map(code_stem))
        coded = self.places["id"].str.startswith(codes).to_numpy() if codes else np.zeros_like(is_inside)
        # An island may be missing from the coarser boundaries. Its code tells, where codes nest.
        codes_nest = is_inside.any() and coded[is_inside].mean() > 0.8
        return self.covered_by(is_inside | (coded & codes_nest))

    def covered_by(self, has_place: Mask) -> tuple[Mask, Mask]:
        """The rows of some places, with the rows that have no boundary but may well belong among them.

        Those are the rows that seem to be for one of the places, and the few in a parent that is mostly covered.
        """
        rows, places = self.rows, self.places[has_place]
        is_matched = rows["unit"].isin(places["unit"][places["unit"] >= 0])
        is_open = rows["status"].isin(["unplaced", "no_count", "left_out"])
        people = rows["population"].where(is_open | (rows["status"] == "matched"), 0).fillna(0)
        covered = people.where(is_matched, 0).groupby(rows["parent"]).transform("sum")
        has_parents = rows["parent"][people > 0].nunique() > 1
        is_near = (covered > 0) | (not has_parents)
        near, spare = rows[is_open & is_near], places[places["unit"] < 0]
        is_likely = rows.index.isin([*suggest(near, spare), *resembling(near, spare)])
        is_surrounded = (
            has_parents & (rows["parent"] != "") & (covered * 2 > people.groupby(rows["parent"]).transform("sum"))
        )
        is_inside = (is_matched | (is_open & (is_likely | is_surrounded))).to_numpy(copy=True)
        # The largest row may be the total of these places, missed only because some are counted twice.
        is_near_sum = (people / people[is_inside].sum()).between(0.9, 1)
        is_inside |= (is_open & is_near_sum & (people == rows["population"].max())).to_numpy()
        is_counted = (people > 0).to_numpy()
        for row, members in self.members.items():
            is_inside[row] = is_inside[members[is_counted[members]]].all()
        # Parts stay with the row before them, and subtotals of unknown rows with the table.
        is_part = rows["status"] == "part"
        follows_inside = pd.Series(is_inside, index=rows.index, dtype=float).mask(is_part).ffill().bfill()
        return np.where(is_part, follows_inside > 0, is_inside), has_place

    @cached_property
    def outside_people(self) -> float:
        """The people without a boundary who lie outside what the boundaries cover."""
        is_unplaced = self.rows["status"] == "unplaced"
        if not is_unplaced.any() or not (self.rows["status"] == "matched").any():
            return 0.0
        return float(self.rows["population"][is_unplaced & ~self.inside(COVERED, "")[0]].sum())

    @cached_property
    def suggested(self) -> str | None:
        """The area to offer where the table reaches far beyond the boundaries: a parent that they fill, if any."""
        matched, unplaced = (
            self.rows["population"][self.rows["status"] == status] for status in ("matched", "unplaced")
        )
        if self.outside_people <= max(unplaced.sum() / 2, matched.sum() / 5):
            return None
        fitting = self.listed[(self.listed["units"] == len(matched)) & (self.listed["people"] <= 1.25 * matched.sum())]
        fitting = fitting[fitting["places"].map(len) == 0]
        return str(fitting["key"].iloc[-1]) if len(fitting) else COVERED

    def _places_of(self, has_row: Mask) -> Mask:
        """The places of some rows, with the places that have no row but belong among them by parent, code or name."""
        places, is_spare = self.places, self.places["unit"] < 0
        is_inside = places["unit"].isin(self.rows["unit"][has_row]) & ~is_spare
        is_outside = ~is_inside & ~is_spare
        if not is_outside.any() and (self.rows["status"][~has_row] == "unplaced").any():
            return np.ones(len(places), dtype=bool)  # the boundaries are of this area alone
        is_sibling = places["parent"].isin(set(places["parent"][is_inside]) - set(places["parent"][is_outside]) - {""})
        prefix = os.path.commonprefix(list(places["id"][is_inside]))  # noqa: RUF071  These are codes, not paths.
        shares_code = places["id"].str.startswith(prefix)
        is_sibling |= shares_code & bool(prefix and not (shares_code & is_outside).any())
        likely = suggest(self.rows[has_row & (self.rows["status"] == "unplaced")], places[is_spare])
        return (is_inside | (is_spare & (is_sibling | places.index.isin(list(likely.values()))))).to_numpy()

    def _named_by_rows(self) -> Iterator[tuple[str, str, Positions, Positions]]:
        for name, parent, rows in _groups(self.row_ancestors):
            yield name, parent, rows, _NO_ROWS

    def _summed(self) -> Iterator[tuple[str, str, Positions, Positions]]:
        names, parents = labels_of(self.rows).tolist(), self.rows["parent"].tolist()
        units = np.flatnonzero(self.rows["status"] == "matched").tolist() if self.offers_units else []
        is_total = is_total_label(self.rows["name"] + self.rows["id"].where(self.rows["name"] == "", ""))
        for row in [*(row for row in self.members if not is_total[row]), *units]:
            yield names[row], parents[row], np.append(self.members.get(row, _NO_ROWS), row), _NO_ROWS

    def _named_by_places(self) -> Iterator[tuple[str, str, Positions, Positions]]:
        rows_of_unit, units = self.rows.groupby("unit").indices, self.places["unit"].to_numpy()
        for name, parent, places in _groups(self.place_ancestors):
            rows = [rows_of_unit[unit] for unit in np.unique(units[places]) if unit >= 0]
            yield name, parent, np.concatenate([_NO_ROWS, *rows]), places


def _groups(ancestors: pd.DataFrame) -> Iterator[tuple[str, str, Positions]]:
    """The name, parent and positions of each place that the columns name. They are coarsest first."""
    for depth in range(ancestors.shape[1]):
        columns = [pd.Series("", index=ancestors.index), *(ancestors.iloc[:, at] for at in range(depth + 1))]
        for (*_path, parent, name), positions in ancestors.groupby(columns).indices.items():
            if name and name != parent:
                yield name, parent, positions
