"""A finished run's folder."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from pydantic import BaseModel

from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.region import Region
from popengine.region.file import check_format

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd

FORMAT = 1
GRID = "population.tif"
RELIABILITY = "reliability.tif"
UNMAPPED = "unmapped.tif"
DATABASE = "results.duckdb"
METRICS = "metrics.json"
REPORT = "report.html"
RECORD = "run.json"


class Record(BaseModel, frozen=True):
    """What `run.json` says of how a run was made."""

    format: int = FORMAT
    created: datetime
    region: Region
    """The region file as it was run, with the settings and the seed."""
    validated: bool
    crs: str
    people: float
    cells: int
    counts: tuple[str, ...] = ()
    """The further counts: bands 2 onwards of the grid, and columns of `cells`, `cell_units` and `units`."""
    basis: str | None = None
    decisions: tuple[str, ...] = ()
    mismatch_pct: float
    """Per cent of people who fall in another unit when the grid is summed over the census units."""
    references: dict[str, str] = {}
    """Each reference grid's clipped copy, in people per cell, by its path within the run."""
    inputs: dict[str, str]
    """The hash of each input file."""
    sizes: dict[str, int]
    """The bytes in each file that readers rely on, which show a copy that was cut short."""
    versions: dict[str, str]
    seconds: dict[str, float]


@dataclass(frozen=True)
class Run:
    """An immutable grid with its database, scores and report."""

    folder: Path
    record: Record

    @property
    def grid(self) -> Path:
        return self.folder / GRID

    @property
    def unmapped(self) -> Path | None:
        """Per cent of each cell's people who were placed where the building layer looks incomplete."""
        return next(self.folder.glob(UNMAPPED), None)

    @property
    def name(self) -> str:
        """The name that the planner gave it in the workspace, or else its folder's."""
        folder = self.folder.with_name(self.folder.name.removeprefix(".").removesuffix(".partial"))
        file = folder.with_name(f"{folder.name}.txt")
        return file.read_text(encoding="utf-8", errors="replace") if file.exists() else folder.name

    @property
    def references(self) -> dict[str, Path]:
        return {name: self.folder / path for name, path in self.record.references.items()}

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return json.loads((self.folder / METRICS).read_text(encoding="utf-8"))

    @cached_property
    def tables(self) -> set[str]:
        return set(self.sql("SHOW TABLES")["name"])

    def sql(self, query: str, *parameters: object) -> "pd.DataFrame":
        """The answer to one of the project's own queries. Users' SQL goes through `popengine.query`."""
        with self.kept_open() as database:
            return database.execute(query, parameters).df()

    def kept_open(self) -> duckdb.DuckDBPyConnection:
        """While one connection is open, `sql` shares its cache, so a series of queries is several times faster."""
        return duckdb.connect(self.folder / DATABASE, read_only=True)

    def shapes(self, table: str = "units") -> "gpd.GeoDataFrame":
        """The table `units` or `parents`, with its boundaries in the grid's CRS."""
        import geopandas as gpd

        frame = self.sql("FROM query_table(?) ORDER BY 1", table)
        boundaries = gpd.GeoSeries.from_wkb(frame.pop("boundary").map(bytes), crs=self.record.crs)
        return gpd.GeoDataFrame(frame, geometry=boundaries)


def open_run(folder: Path | str) -> Run:
    """The run in a folder."""
    folder = Path(folder).absolute()
    try:
        values = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        check_format(values["format"], FORMAT, folder / RECORD)
        record = Record.model_validate(values)
        for name, size in file_sizes(folder).items():
            if size != record.sizes.get(name):
                raise ValueError(_("{file} has changed since it was written.", file=name))
        return Run(folder, record)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise PopEngineError(_("{folder} is not a whole run: {cause}", folder=folder, cause=error)) from error


def file_sizes(folder: Path) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in (GRID, DATABASE, METRICS)}


def staging_folder(folder: Path) -> Path:
    """Where a run is written until it is whole. The grid appears there before the hold-out starts."""
    return folder.with_name(f".{folder.name}.partial")
