"""Which of a level's choices and decisions still hold for new files. Each is either kept or reported."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs.census import Join, level_table, references
from popengine.inputs.files import year_in
from popengine.inputs.files.tables import find_column, folded
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import ROLES, CensusLevel
from popengine.workspace.editing.wording import key_label, value_label

Fate = Literal["kept", "absent", "unproven"]
"""`absent`: the new files lack what it names. `unproven`: nothing in them can show whether it still holds."""

ROW_DECISIONS = ("subtotals", "matches", "leave_out")
_UNPROVABLE_OF_COUNTS = {"header_row", "encoding", "decimal", "unit", "basis", "credit", "duplicates", "zero_marks"}
_UNPROVABLE_OF_BOUNDARIES = {"crs", "swap_axes", "datum", "shift", "boundary_encoding"}


@dataclass(frozen=True)
class Decision:
    text: str
    fate: Fate


@dataclass
class Carrier:
    """Moves the keys of `old` to `new`, a level that has only its files. Call the methods in their order."""

    old: CensusLevel
    new: CensusLevel
    keys: dict[str, object] = field(default_factory=dict)
    """Those carried so far."""
    decisions: dict[tuple[str, str], Decision] = field(default_factory=dict)
    """By key and, where a key holds several decisions, by row or column."""

    @property
    def counts_changed(self) -> bool:
        return self.new.counts_file != self.old.counts_file

    @property
    def boundaries_changed(self) -> bool:
        return self.new.boundaries != self.old.boundaries

    def carry_choices(self, year: int | None, same_layout: bool) -> None:
        """The keys with one value. A wrong unit or CRS would go unnoticed, so those need the planner's word."""
        unprovable = set[str]()
        if self.counts_changed:
            unprovable |= _UNPROVABLE_OF_COUNTS
        if self.boundaries_changed:
            unprovable |= _UNPROVABLE_OF_BOUNDARIES
        if self.counts_changed and _names_another_year(self.old.population or "", year):
            unprovable.add("population")
        several = {"table", "boundaries", "counts", "groups", "rows", *ROW_DECISIONS}
        for old_key, value in self.old.model_dump(exclude_defaults=True, exclude=several).items():
            key = self._renamed(old_key)
            fate: Fate = "unproven" if old_key in unprovable and not same_layout else "kept"
            text = f"{key_label(old_key)}: {value_label(old_key, value)}"
            self._record(key or old_key, "", text, fate if key else "absent")
            if key and fate == "kept":
                self.keys[key] = value

    def carry_columns(self, level: CensusLevel, year: int | None) -> None:
        """The further counts, groups and row filters, as far as `level`'s table has their columns."""

        def holds(key: str, item: str, text: str, columns: tuple[str, ...]) -> bool:
            fits = not self.counts_changed or _has_columns(level, columns)
            return self._record(key, item, f"{key_label(key)}: {text}", "kept" if fits else "absent")

        old, rows = self.old, {}
        self.keys["counts"] = [name for name in old.counts if holds("counts", name, name, (name,))]
        self.keys["groups"] = {name: parts for name, parts in old.groups.items() if holds("groups", name, name, parts)}
        for column, value in old.rows.items():
            text = f"{column} = {value_label('rows', value)}"
            if self.counts_changed and _names_another_year(value, year):
                self._record("rows", column, f"{key_label('rows')}: {text}", "absent")
            elif holds("rows", column, text, (column,)):
                rows[column] = value
        self.keys["rows"] = rows

    def drop(self, key: str) -> bool:
        """Give up a key that the reader asks about again. False if it was not carried."""
        key, _dot, column = key.partition(".")
        decision = self.decisions.get((key, column := column[1:-1]))
        if decision is None or decision.fate != "kept":
            return False
        self._record(key, column, decision.text, "absent")
        carried = self.keys.pop(key)
        if isinstance(carried, dict):
            self.keys[key] = {other: value for other, value in carried.items() if other != column}
        return True

    def carry_rows(self, before: Join | None, after: Join | None) -> None:
        """The decisions on rows, under the keys that those rows and boundaries now have."""
        rows = _Renaming(before and before.rows, after.rows if after and self.counts_changed else None)
        places = _Renaming(before and before.places, after.places if after and self.boundaries_changed else None)

        def holds(key: str, row: str, text: str, targets: tuple[str, ...] = ()) -> bool:
            fits = rows.new_key(row) and all(map(places.new_key, targets))
            return self._record(key, row, text, "kept" if fits else "absent")

        subtotals, matches, leave_out = {}, {}, []
        for row, is_sum in self.old.subtotals.items():
            name = rows.name(row)
            text = _("{row} is a subtotal", row=name) if is_sum else _("{row} is not a subtotal", row=name)
            if holds("subtotals", row, text):
                subtotals[rows.new_key(row)] = is_sum
        for row, targets in self.old.matches.items():
            text = _("{row} is placed in {places}", row=rows.name(row), places=some_of(map(places.name, targets)))
            if holds("matches", row, text, targets):
                matches[rows.new_key(row)] = [places.new_key(target) for target in targets]
        for row in self.old.leave_out:
            if holds("leave_out", row, _("{row} is left out", row=rows.name(row))):
                leave_out.append(rows.new_key(row))
        self.keys.update(subtotals=subtotals, matches=matches, leave_out=leave_out)

    def _record(self, key: str, item: str, text: str, fate: Fate) -> bool:
        self.decisions[key, item] = Decision(text, fate)
        return fate == "kept"

    def _renamed(self, key: str) -> str | None:
        """Without a table, `id` names a column of the boundaries; with one, `boundary_id` does."""
        role = key.removeprefix("boundary_")
        if role not in ROLES or bool(self.old.table) == bool(self.new.table):
            return key
        if self.new.table:
            return f"boundary_{role}"
        return role if key != role else None


class _Renaming:
    """Finds the rows or boundaries of an old file in a new one. With no `new`, every key stays as it is."""

    def __init__(self, old: pd.DataFrame | None, new: pd.DataFrame | None) -> None:
        self.old, self.new = old, new
        self.in_old = {} if old is None else references(old)
        self.in_new = {} if new is None else references(new)
        self.by_code = old is not None and new is not None and _share_codes(old, new)

    def name(self, key: str) -> str:
        return (self.old.at[self.in_old[key], "name"] or key) if self.old is not None and key in self.in_old else key

    def new_key(self, key: str) -> str:
        """Empty if the new file has no such place."""
        if self.new is None:
            return key
        labels = [key]
        if self.old is not None and key in self.in_old:
            code, name, parent = self.old.loc[self.in_old[key], list(ROLES)]
            labels = [f"{parent}/{name}", name] if name else []
            if code and self.by_code:
                labels.insert(0, code)
        return next((self.new.at[self.in_new[label], "key"] for label in labels if label in self.in_new), "")


def _share_codes(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Whether a code means the same place in both. Two files may each number their rows, in different orders."""
    pairs = old.loc[old["id"] != "", ["id", "name"]].merge(new[["id", "name"]], on="id")
    named = pairs[(pairs["name_x"] != "") & (pairs["name_y"] != "")]
    return named.empty or (named["name_x"].map(folded) == named["name_y"].map(folded)).mean() > 0.5


def _has_columns(level: CensusLevel, columns: tuple[str, ...]) -> bool:
    try:
        table = level_table(level)
        return all(find_column(table, column, level.counts_file) for column in columns)
    except PopEngineError:
        return False


def _names_another_year(label: str, year: int | None) -> bool:
    return year is not None and year_in(label) not in (None, year)
