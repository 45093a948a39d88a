"""One census level's rows joined to its boundaries, with the planner's decisions applied."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from popengine.inputs.census.boundaries import containing, merged_shapes, unit_shapes
from popengine.inputs.census.decisions import connected, decide
from popengine.inputs.census.keys import code_key, unique_keys
from popengine.inputs.census.matching import match, suggest
from popengine.inputs.census.reading import Reading
from popengine.inputs.census.rows import without_duplicates
from popengine.inputs.census.total_checks import has_exact_total, with_subtotals
from popengine.inputs.files.tables import folded
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import CensusLevel


@dataclass(frozen=True)
class Join:
    level: CensusLevel
    """The level with every column, the unit and the basis filled in."""
    rows: pd.DataFrame
    """By row number: `key`, `id`, `name`, `parent`, `population`, `unit` (a row of `units`, or -1), `suggestion` (a
    place's unique name or key), `rows_sum` (for a subtotal), `uncounted` and `status`:
    matched, unplaced, left_out, subtotal or no_count."""
    places: gpd.GeoDataFrame
    """`key`, `id`, `name`, `parent`, `unit` and `geometry`."""
    units: gpd.GeoDataFrame
    """`id`, `name`, `parent` (as written), `population` and `geometry`, sorted by id."""
    counts: pd.DataFrame
    """The further counts of `units`."""
    notes: tuple[str, ...]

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
    def places_without_row(self) -> gpd.GeoDataFrame:
        return self.places[self.places["unit"] < 0]


def join_level(reading: Reading, above: gpd.GeoDataFrame | None) -> Join:
    """Join a level. `above` holds the units of the coarser levels."""
    level, notes = reading.level, list[str]()
    places, place_of = _places(reading, above, notes)
    # Further counts go by position, since a table may label them like any of our own columns.
    numbers = ["population", *(f"count {number}" for number in range(len(level.counts)))]
    rows = reading.rows.join(reading.counts.set_axis(numbers[1:], axis=1))
    rows = rows.assign(status=np.where(rows["population"].isna(), "no_count", "unplaced"), rows_sum=np.nan)
    rows["key"] = unique_keys(rows)
    rows = with_subtotals(rows, places, numbers, level, notes) if level.table else rows[~place_of.duplicated()]
    counted = rows[rows["status"] == "unplaced"]
    if level.table or level.id:
        counted = without_duplicates(counted, numbers, level, level.counts_file)
    rows = pd.concat([counted, rows[rows["status"] != "unplaced"]]).sort_index()
    links = _matched(counted, places, notes) if level.table else _own_features(counted, places, place_of, level)
    decide(links, rows, places, level, notes)
    rows["unit"], places["unit"] = connected(links, rows.index, places.index)
    rows.loc[rows["unit"] >= 0, "status"] = "matched"
    likely = suggest(rows[rows["status"] == "unplaced"], places[places["unit"] < 0])
    names = places["name"].mask((places["name"] == "") | places["name"].duplicated(keep=False), places["key"])
    names = names.mask(names.isin(places["key"]), places["key"])
    rows["suggestion"] = pd.Series({row: names[place] for row, place in likely.items()}, dtype="str")
    rows["uncounted"] = rows.index.isin(_uncounted(rows, places[places["unit"] < 0], level, above))
    units = _units(rows, places, numbers)
    for frame in (rows, places):
        frame["unit"] = units.index.get_indexer(frame["unit"])
    units = units.reset_index(drop=True)
    notes += _gaps(rows, places, level)
    counts = pd.DataFrame(units[numbers[1:]]).set_axis(list(level.counts), axis=1)
    return Join(level, rows, places, units.drop(columns=numbers[1:]), counts, tuple(notes))


def _places(reading: Reading, above: gpd.GeoDataFrame | None, notes: list[str]) -> tuple[gpd.GeoDataFrame, pd.Series]:
    """The features with the parts of each unit merged, and the place of each feature."""
    shapes = unit_shapes(reading.features.geometry, reading.level, above, notes)
    features = gpd.GeoDataFrame(reading.features.drop(columns="geometry"), geometry=shapes)
    if above is not None and reading.level.table and not reading.level.boundary_parent:
        by_code = reading.rows["parent"].map(code_key).isin(above["id"].map(code_key)).any()
        features["parent"] = np.append(above["id" if by_code else "name"], "")[
            containing(features.geometry, above.geometry)
        ]
    names = reading.rows["name"].map(folded)
    own_names = features["name"].map(folded)
    namesakes = (
        names[names.duplicated()] if reading.level.table and reading.level.duplicates not in ("add", "first") else []
    )
    is_doubtful = (own_names == "") | (own_names.isin(namesakes) & (features["parent"] == ""))
    by_name = (features["parent"] + "/" + own_names).mask(is_doubtful, features.index.astype("str"))
    identity = features["id"].where(features["id"] != "", "/" + by_name)
    if not reading.level.table:  # the parts of one unit repeat its count
        identity += "/" + reading.rows["population"].astype("str").fillna("")
    place_of = pd.Series(features.index, index=features.index).groupby(identity).transform("first")
    shapes = merged_shapes(features.geometry, place_of)
    if several := place_of[place_of.duplicated()].nunique():
        notes.append(_("Units drawn as several features were each merged into one: {count}.", count=several))
    places = features.loc[shapes.index].set_geometry(shapes)[~shapes.is_empty]
    return places.assign(key=unique_keys(places)), place_of


def _matched(rows: pd.DataFrame, places: pd.DataFrame, notes: list[str]) -> dict[int, list[int]]:
    """The place of each row that has a certain one. Matches that rest on a name's spelling are reported."""
    found = match(rows, places)
    pairs = zip(rows.loc[list(found)].itertuples(), places.loc[list(found.values())].itertuples(), strict=True)
    loose = [f"{a.name} = {b.name}" for a, b in pairs if not (a.id and b.id) and folded(a.name) != folded(b.name)]
    if loose:
        notes.append(
            _("Names matched despite their spelling ({count}): {pairs}.", count=len(loose), pairs=some_of(loose))
        )
    return {row: [place] for row, place in found.items()}


def _own_features(
    rows: pd.DataFrame, places: pd.DataFrame, place_of: pd.Series, level: CensusLevel
) -> dict[int, list[int]]:
    """Counts in a boundary file belong to their own feature, and to all features of its id if those were added up."""
    sharing = places[places["id"] != ""].groupby("id").groups if level.duplicates in ("add", "first") else {}
    own = place_of[rows.index]
    return {row: list(sharing.get(rows.at[row, "id"], [place])) for row, place in own[own.isin(places.index)].items()}


def _uncounted(
    rows: pd.DataFrame, spare: gpd.GeoDataFrame, level: CensusLevel, above: gpd.GeoDataFrame | None
) -> list[int]:
    """Rows with no count that seem to be a `spare` boundary's, unless a total accounts for everyone there."""
    blank = rows[rows["status"] == "no_count"]
    if blank.empty or has_exact_total(rows, level):
        return []
    if above is not None:  # whoever a counted parent has left over goes on its spare land
        spare = spare[containing(spare.geometry, above.geometry[above["population"].notna()]) < 0]
    if not level.table:
        return list(blank.index.intersection(spare.index))
    return [*match(blank, spare), *suggest(blank, spare)]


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


def _gaps(rows: pd.DataFrame, places: pd.DataFrame, level: CensusLevel) -> list[str]:
    blank, spare = rows[rows["status"] == "no_count"], places[places["unit"] < 0]
    notes = []
    if len(blank):
        notes.append(
            _("These rows have no count: {rows}.", rows=some_of(blank["name"].mask(blank["name"] == "", blank["key"])))
        )
    if len(spare):
        names = some_of(spare["name"].mask(spare["name"] == "", spare["key"]))
        notes.append(
            _("Boundaries with no row ({count}) have no data of their own: {names}.", count=len(spare), names=names)
        )
    if level.duplicates == "add":
        notes.append(_("Repeated rows were added up."))
    if level.duplicates == "first":
        notes.append(_("Of repeated rows, only the first was kept."))
    if level.rows:
        choice = some_of(f"{column} = {value}" for column, value in level.rows.items())
        notes.append(_("Only the rows with {choice} were used.", choice=choice))
    return notes
