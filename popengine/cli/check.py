"""`popengine check`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from popengine.errors import PopEngineError
from popengine.messages import _

if TYPE_CHECKING:
    from popengine.checking import CheckReport, LevelReport

_MOST_LISTED = 50


def check(
    region_file: Annotated[Path, Argument(help="A region.toml, or its folder.")],
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Read and join a region's inputs without modelling. Exits with 2 if a run could not start."""
    from popengine.checking import check as check_region

    found = check_region(region_file)
    print(json.dumps(found, indent=2, ensure_ascii=False) if as_json else "\n".join(_lines(found)))
    if found["problems"]:
        raise PopEngineError("\n".join(found["problems"]))


def _lines(found: "CheckReport") -> Iterator[str]:
    for level in found["levels"]:
        people = f"{level['population']:,.0f}"
        yield _("{file}: {units} units with {people} people.", file=level["file"], units=level["units"], people=people)
        yield from (f"  {line}" for line in _level_lines(level))
    yield from found["notes"]
    for layer in found["layers"]:
        covered = "" if layer["covered"] is None else _("It covers {share:.0%} of the region.", share=layer["covered"])
        yield " ".join(filter(None, [f"{layer['name']} ({layer['kind']}):", covered, *layer["notes"], layer["error"]]))
    if not found["problems"]:
        yield _("Ready to run, with {people} people.", people=f"{found['total_population']:,.0f}")


def _level_lines(level: "LevelReport") -> Iterator[str]:
    from popengine.inputs.census.keys import key_and_name
    from popengine.inputs.census.ledger import STATUSES

    keys = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in level["understood"].items() if value)
    yield _("Read with {keys}.", keys=", ".join(keys))
    for entry in level["ledger"]:
        about = {"status": _(STATUSES[entry["status"]]), "rows": f"{entry['rows']:,}"}
        if entry["people"] is None:
            yield _("{status}: {rows} rows.", **about)
        else:
            yield _("{status}: {rows} rows, {people} people.", people=f"{entry['people']:,.0f}", **about)
    rows, places = level["rows_without_boundary"], level["boundaries_without_row"]
    for row in rows[:_MOST_LISTED]:
        unit, people = key_and_name(row["key"], row["name"]), f"{row['population']:,.0f}"
        hint = " " + _("Perhaps {boundary}?", boundary=row["suggestion"]) if row["suggestion"] else ""
        yield _("No boundary for row {row}: {unit}, {people} people.", row=row["row"], unit=unit, people=people) + hint
    for place in places[:_MOST_LISTED]:
        yield _("No row for the boundary {unit}.", unit=key_and_name(place["key"], place["name"]))
    if max(len(rows), len(places)) > _MOST_LISTED:
        yield _("Only the first {count} are listed. --json lists them all.", count=_MOST_LISTED)
