"""The keys and values of the region file, in a planner's words."""

import pandas as pd

from popengine.inputs.census import BASES
from popengine.inputs.files import DATUMS
from popengine.inputs.questions import some_of
from popengine.messages import N_, _
from popengine.region import COVERED, KINDS, SUM, CensusLevel

_LABELS = {
    "sheet": N_("Sheet"),
    "encoding": N_("Text encoding"),
    "header_row": N_("Header row"),
    "decimal": N_("Decimal mark"),
    "duplicates": N_("Repeated rows"),
    "id": N_("Code column"),
    "name": N_("Name column"),
    "parent": N_("Parent column"),
    "population": N_("Population column"),
    "unit": N_("Unit of the counts"),
    "basis": N_("Who is counted"),
    "counts": N_("Further counts to carry along"),
    "groups": N_("Group"),
    "rows": N_("Rows to use"),
    "zero_marks": N_("Marks that mean 0"),
    "only": N_("Area to use"),
    "over_parent": N_("Units with more people than their parent"),
    "scale_to_totals": N_("Scale units to the totals of their parents where they do not add up"),
    "credit": N_("Source, as the report should credit it"),
    "layer": N_("Layer"),
    "crs": N_("Coordinate system"),
    "swap_axes": N_("Order of coordinates"),
    "datum": N_("Drawn on"),
    "shift": N_("Shift to WGS 84 (3 or 7 numbers)"),
    "boundary_encoding": N_("Text encoding of the boundaries"),
    "boundary_id": N_("Code column of the boundaries"),
    "boundary_name": N_("Name column of the boundaries"),
    "boundary_parent": N_("Parent column of the boundaries"),
    "kind": N_("What it shows"),
    "height_unit": N_("Unit of the heights"),
    "density": N_("Its values are"),
    "x": N_("Longitude or x"),
    "y": N_("Latitude or y"),
}
_CHOICES: dict[str, dict[object, str]] = {
    "unit": {1: N_("People"), 1000: N_("Thousands"), 10_000: N_("Ten thousands (万人)"), 1_000_000: N_("Millions")},
    "decimal": {".": N_("A point: 1,234.5"), ",": N_("A comma: 1.234,5")},
    "duplicates": {"add": N_("Add them up"), "first": N_("Keep the first"), "separate": N_("They are separate places")},
    "over_parent": {
        "keep": N_("Keep the finer counts"),
        "scale": N_("Scale them to the parent's total"),
        "parent": N_("Use the parent whole, without its units"),
    },
    "only": {COVERED: N_("What the boundaries cover")},
    "rows": {SUM: N_("All of them, added up")},
    "scale_to_totals": {False: N_("No"), True: N_("Yes")},
    "swap_axes": {False: N_("Longitude first"), True: N_("Latitude first")},
    "height_unit": {"m": N_("Metres"), "ft": N_("Feet")},
    "density": {False: N_("People per cell"), True: N_("People per km²")},
    "basis": dict(BASES.items()),
    "datum": dict(DATUMS.items()),
    "kind": dict(KINDS.items()),
}


def file_names(level: CensusLevel) -> str:
    return ", ".join(path.name for path in (level.table, level.boundaries) if path)


def how_counted(level: CensusLevel, year: int | None) -> str:
    """Which numbers were taken for the people, for a level that has been read."""
    facts = [_("Column “{column}” of {file}", column=level.population, file=level.counts_file.name)]
    if level.table and level.sheet:
        facts.append(f"{key_label('sheet')}: {level.sheet}")
    facts += [f"{column} = {value_label('rows', value)}" for column, value in level.rows.items()]
    if level.unit not in (None, 1):
        facts.append(value_label("unit", level.unit))
    facts.append(value_label("basis", level.basis) if level.basis else _("Resident or registered: not stated"))
    if year:
        facts.append(_("Census year {year}", year=year))
    return " · ".join(facts)


def key_label(key: str) -> str:
    return _(_LABELS[key]) if key in _LABELS else key


def key_choices(key: str) -> list[object]:
    """The values of a key that has a fixed set of them."""
    return list(_CHOICES[key])


def value_label(key: str, value: object) -> str:
    if isinstance(value, tuple | list):
        return some_of(value)
    words = {None: N_("Automatic"), "": N_("None"), **_CHOICES.get(key.partition(".")[0], {})}
    return _(words[value]) if value in words else str(value)


def row_labels(frame: pd.DataFrame) -> pd.Series:
    """Rows or boundaries as a planner knows them: by name, with the parent and code that tell namesakes apart."""
    details = (frame["parent"] + " " + frame["key"].mask(frame["key"] == frame["name"], "")).str.strip()
    return (frame["name"] + " (" + details + ")").mask(details == "", frame["name"]).mask(frame["name"] == "", details)
