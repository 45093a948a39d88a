"""What a region's inputs hold and what is wrong with them, without any modelling."""

from dataclasses import asdict
from pathlib import Path
from typing import TypedDict, cast

import pandas as pd
from pydantic import JsonValue

from popengine.errors import PopEngineError
from popengine.grid.mapped_area import mapped_area
from popengine.grid.projection import projected
from popengine.inputs.census.join import Join
from popengine.inputs.census.levels import finest
from popengine.inputs.census.units import census_outline, finished_census, join_census
from popengine.inputs.layers.inspection import check_layers
from popengine.methods.refusals import refuse_unused_settings
from popengine.region import Region, read_region
from popengine.region.census import ROLES


class RowReport(TypedDict, total=False):
    """A row of the table, or with only its labels a boundary."""

    row: int
    key: str
    id: str
    name: str
    parent: str
    population: float | None
    suggestion: str | None


class LedgerReport(TypedDict):
    status: str
    rows: int
    people: float | None


class LevelReport(TypedDict):
    file: str
    understood: dict[str, JsonValue]
    units: int
    population: float | None
    unplaced_population: float | None
    rows_without_boundary: list[RowReport]
    boundaries_without_row: list[RowReport]
    rows_left_out: list[RowReport]
    rows_without_count: list[RowReport]
    subtotal_rows: int
    ledger: list[LedgerReport]
    suggested_area: str | None


class LayerReport(TypedDict):
    name: str
    kind: str
    covered: float | None
    notes: tuple[str, ...]
    error: str | None


class CheckReport(LevelReport):
    total_population: float | None
    levels: list[LevelReport]
    layers: list[LayerReport]
    notes: list[str]
    problems: list[str]


def check(region: Region | Path | str) -> CheckReport:
    """The findings as JSON values, the finest level's at the top. A run can start if `problems` is empty."""
    region = region if isinstance(region, Region) else read_region(region)
    joined = join_census(region)
    notes, problems = joined.notes, []
    try:
        notes = (census := finished_census(joined)).decisions
        mapped_area(region, projected(census, region.crs))
        region.used_layers()
        refuse_unused_settings(region.model)
    except PopEngineError as error:
        problems.append(str(error))
    assert joined.every is not None
    people = float(finest(joined.every)["population"].sum())
    layers = check_layers(region, census_outline(region, joined), people) if region.layers or region.references else []
    levels = [_level(join) for join in joined.joins]
    return {
        **levels[-1],
        "total_population": _count(people),
        "levels": levels,
        "layers": [cast(LayerReport, asdict(finding)) for finding in layers],
        "notes": list(notes),
        "problems": problems + [finding.error for finding in layers if finding.error],
    }


def _level(join: Join) -> LevelReport:
    understood = {*ROLES, *(f"boundary_{role}" for role in ROLES), "population", "counts", "groups", "unit", "basis"}
    understood |= {"sheet", "rows", "only"}
    row_columns = ["key", *ROLES, "population"]
    return {
        "file": join.level.counts_file.name,
        "understood": join.level.model_dump(include=understood),
        "units": len(join.units),
        "population": _count(join.units["population"].sum()),
        "unplaced_population": _count(join.unplaced_people),
        "rows_without_boundary": _records(join.having("unplaced")[[*row_columns, "suggestion"]]),
        "boundaries_without_row": join.places_without_row[["key", *ROLES]].to_dict("records"),
        "rows_left_out": _records(join.having("left_out")[row_columns]),
        "rows_without_count": _records(join.having("no_count")[row_columns]),
        "subtotal_rows": len(join.having("subtotal")) + len(join.having("part")),
        "ledger": [
            {"status": entry.status, "rows": entry.rows, "people": _count(entry.people)} for entry in join.ledger
        ],
        "suggested_area": join.suggested_area,
    }


def _records(rows: pd.DataFrame) -> list[RowReport]:
    return [
        cast(RowReport, {key: _count(value) if isinstance(value, float) else value for key, value in row.items()})
        for row in rows.reset_index(names="row").to_dict("records")
    ]


def _count(value: float) -> float | None:
    return None if pd.isna(value) else int(value) if value == int(value) else float(value)
