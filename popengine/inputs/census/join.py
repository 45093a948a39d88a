"""One census level's rows joined to its boundaries, with the planner's decisions applied."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs.census.boundaries import containing, merged_shapes
from popengine.inputs.census.joining.chosen_area import Areas
from popengine.inputs.census.joining.links import apply_decisions, connected
from popengine.inputs.census.joining.matching import match
from popengine.inputs.census.joining.places import merged_places, parts_for_table, parts_with_counts, shaped_features
from popengine.inputs.census.joining.subtotals import Mask
from popengine.inputs.census.joining.suggestions import suggest
from popengine.inputs.census.joining.table_rows import settle_rows
from popengine.inputs.census.keys import labels_of, name_key, unique_keys
from popengine.inputs.census.ledger import Entry, Gap, gap_notes, ledger_of
from popengine.inputs.census.reading.level_rows import LevelRows
from popengine.inputs.census.reading.quantities import is_spoilt, marks_in
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.region.census import COVERED


@dataclass(frozen=True)
class Join:
    level: CensusLevel
    """The level with every column, the rows, the unit and the basis filled in."""
    rows: pd.DataFrame
    """By row number: `key`, `id`, `name`, `parent`, `population`, its `cell` as written, `unit` (a row of `units`, or
    -1), `suggestion` (a place's unique name or key), `rows_sum` (for a subtotal), `uncounted` and `status` (a key of
    the ledger's `STATUSES`)."""
    places: gpd.GeoDataFrame
    """`key`, `id`, `name`, `parent`, `unit` and `geometry` of the boundaries in the chosen area."""
    units: gpd.GeoDataFrame
    """`id`, `name`, `parent` (as written), `population` and `geometry`, sorted by id."""
    counts: pd.DataFrame
    """The further counts of `units`."""
    ledger: tuple[Entry, ...]
    notes: tuple[str, ...]
    choices: Areas

    def having(self, status: str) -> pd.DataFrame:
        return self.rows[self.rows["status"] == status]

    @property
    def unplaced_people(self) -> float:
        return float(self.having("unplaced")["population"].sum())

    @property
    def uncounted(self) -> pd.DataFrame:
        """The rows with no count whose people may be missing. They stop a run until filled in or left out."""
        return self.rows[self.rows["uncounted"]]

    @property
    def marks(self) -> tuple[str, ...]:
        """The marks of the uncounted rows, which the planner may say mean 0."""
        return tuple(mark for mark in marks_in(self.uncounted["cell"]).unique() if mark)

    @property
    def places_without_row(self) -> gpd.GeoDataFrame:
        return self.places[self.places["unit"] < 0]

    @property
    def areas(self) -> pd.DataFrame:
        """`key`, `name`, `parent`, `people` and `units` of each area that `only` may name, largest first."""
        return self.choices.listed[["key", "name", "parent", "people", "units"]]

    @property
    def suggested_area(self) -> str | None:
        """A value for `only`, where the table reaches far beyond the boundaries."""
        return self.choices.suggested if self.unplaced_people and not self.level.only else None

    @property
    def outside_people(self) -> float:
        """The people without a boundary whom using only what the boundaries cover would put outside."""
        return self.choices.outside_people if self.unplaced_people and not self.level.only else 0.0


def join_level(read: LevelRows, above: gpd.GeoDataFrame | None, *, is_above_cut: bool, is_finest: bool) -> Join:
    """Join a level. `above` holds the units of the coarser levels, and `is_above_cut` says that one has `only`."""
    level, notes = read.level, list(read.notes)
    # Further counts go by position, since a table may label them like any of our own columns.
    numbers = ["population", *(f"count {number}" for number in range(read.counts.shape[1]))]
    rows = read.rows.join(read.counts.set_axis(numbers[1:], axis=1))
    rows["status"] = np.where(rows["population"].isna(), "no_count", "unplaced")
    rows = rows.assign(key=unique_keys(rows), rows_sum=np.nan, has_gap=False, is_confirmed=False)
    features = shaped_features(read, above, notes)
    if level.table:
        places = merged_places(features, parts_for_table(features, rows, level), notes)
        matches, members = settle_rows(rows, places, numbers, level, notes)
    else:
        places = merged_places(features, parts_with_counts(rows, numbers, level), notes)
        matches, members = {row: row for row in places.index.intersection(rows.index[rows["status"] == "unplaced"])}, {}
    links = {row: [place] for row, place in matches.items()}
    notes += apply_decisions(links, rows, places, level)
    rows["unit"], places["unit"] = connected(links, rows.index, places.index)
    rows.loc[rows["unit"] >= 0, "status"] = "matched"

    ancestors = read.feature_ancestors.loc[places.index]
    choices = Areas(rows.copy(), places.copy(), members, read.row_ancestors, ancestors, offers_units=not is_finest)
    has_row, has_place = _chosen(choices, level, above if is_above_cut else None)
    places = places[has_place].copy()
    is_counted = ~rows["status"].isin(["subtotal", "part"])
    rows.loc[~has_row, ["status", "unit", "rows_sum", "has_gap"]] = "outside", -1, np.nan, False

    spare = places[places["unit"] < 0]
    _refuse_row_in_header(spare, level)
    rows["suggestion"] = _suggestions(rows[rows["status"] == "unplaced"], places)
    rows["uncounted"] = rows.index.isin(_uncounted(rows[rows["status"] == "no_count"], spare, level, above))
    rows.loc[(rows["status"] == "unplaced") & (rows["population"] == 0) & rows["suggestion"].isna(), "status"] = "empty"
    units = _units(rows, places, numbers)
    for frame in (rows, places):
        frame["unit"] = units.index.get_indexer(frame["unit"])
    units = units.reset_index(drop=True)
    counts = pd.DataFrame(units[numbers[1:]]).set_axis(read.counts.columns, axis=1)
    ledger = ledger_of(rows["status"], rows["population"].where(is_counted), read.other_rows, level.counts_file.name)
    notes += _summary(rows, spare, level)
    return Join(level, rows, places, units.drop(columns=numbers[1:]), counts, ledger, tuple(notes), choices)


def _chosen(areas: Areas, level: CensusLevel, cut_above: gpd.GeoDataFrame | None) -> tuple[Mask, Mask]:
    """The rows and places that are in this level's chosen area, and in that of the levels above."""
    has_row, has_place = np.ones(len(areas.rows), dtype=bool), np.ones(len(areas.places), dtype=bool)
    if level.only:
        has_row, has_place = areas.inside(level.only, level.counts_file.name)
    if cut_above is not None:
        rows_within, places_within = areas.within(cut_above)
        has_row, has_place = has_row & rows_within, has_place & places_within
    return has_row, has_place


def _refuse_row_in_header(spare: pd.DataFrame, level: CensusLevel) -> None:
    """A first row with words in place of its counts looks like a second row of headings."""
    _above, is_stacked, heading = (level.name or "").rpartition(" / ")
    if is_stacked and name_key(heading) in set(spare["name"].map(name_key)) - {""}:
        problem = _(
            "The row for {name} in {file} has words in place of counts. Correct or empty those cells.",
            name=heading,
            file=level.counts_file.name,
        )
        raise PopEngineError(problem)


def _suggestions(unplaced: pd.DataFrame, places: pd.DataFrame) -> pd.Series:
    """For some rows, a boundary with no row: by its name where that is unique, else by its key."""
    likely = suggest(unplaced, places[places["unit"] < 0])
    if not likely:
        return pd.Series(dtype="str")
    names = places["name"].mask((places["name"] == "") | places["name"].duplicated(keep=False), places["key"])
    names = names.mask(names.isin(places["key"]), places["key"])
    return names[list(likely.values())].set_axis(list(likely))


def _uncounted(
    blank: pd.DataFrame, spare: gpd.GeoDataFrame, level: CensusLevel, above: gpd.GeoDataFrame | None
) -> list[int]:
    """Rows whose count is mistyped, or is missing for a `spare` boundary while no total accounts for everyone there."""
    spoilt = list(blank.index[is_spoilt(blank["cell"])])
    blank = blank[~blank["is_confirmed"]]
    if blank.empty:
        return spoilt
    if above is not None:  # whoever a counted parent has left over goes on its spare land
        spare = spare[containing(spare.geometry, above.geometry[above["population"].notna()]) < 0]
    if not level.table:
        return [*spoilt, *blank.index.intersection(spare.index)]
    return [*spoilt, *match(blank, spare), *suggest(blank, spare)]


def _units(rows: pd.DataFrame, places: gpd.GeoDataFrame, numbers: list[str]) -> gpd.GeoDataFrame:
    """Each group of linked rows and places, named after its largest row."""
    rows = rows[rows["unit"] >= 0].sort_values(["population", "key"], ascending=False)
    places = places[places["unit"] >= 0].sort_values("key")
    row, place = (frame.drop_duplicates("unit").set_index("unit").sort_index() for frame in (rows, places))
    units = pd.DataFrame({key: row[key].where(row[key] != "", place[key]) for key in ("name", "parent")})
    units.insert(0, "id", place["id"].where(place["id"] != "", row["id"]))
    units["id"] = unique_keys(units)
    units["name"] = units["name"].where(units["name"] != "", units["id"])
    units = units.join(rows.groupby("unit")[numbers].sum(min_count=1))
    return gpd.GeoDataFrame(units, geometry=merged_shapes(places.geometry, places["unit"])).sort_values("id")


def _summary(rows: pd.DataFrame, spare: pd.DataFrame, level: CensusLevel) -> list[str]:
    gaps = rows.loc[rows["has_gap"], ["name", "population", "rows_sum"]].itertuples(index=False)
    notes = gap_notes(
        [Gap(name or _("The total"), stated, summed, level.scale_to_totals) for name, stated, summed in gaps]
    )
    if level.only == COVERED:
        notes.append(_("Only what the boundaries cover was used."))
    elif level.only:
        notes.append(_("Only {area} was used.", area=level.only))
    if len(blank := rows[rows["status"] == "no_count"]):
        notes.append(_("These rows have no count: {rows}.", rows=some_of(labels_of(blank))))
    if len(spare):
        names = some_of(labels_of(spare))
        notes.append(
            _("Boundaries with no row ({count}) have no data of their own: {names}.", count=len(spare), names=names)
        )
    if level.duplicates == "add":
        notes.append(_("Repeated rows were added up."))
    if level.duplicates == "first":
        notes.append(_("Of repeated rows, only the first was kept."))
    return notes
