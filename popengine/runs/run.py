"""A finished run's folder."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import duckdb

from popengine.errors import PopEngineError
from popengine.messages import N_, _
from popengine.runs.folders import final_folder, name_file, workspace_of
from popengine.runs.record import Record, read_record
from popengine.startup import without_gis_variables

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd
    from leafmap.foliumap import Map

GRID = "population.tif"
RELIABILITY = "reliability.tif"
UNMAPPED = "unmapped.tif"
DATABASE = "results.duckdb"
METRICS = "metrics.json"
REPORT = "report.html"
ORIGINAL = "original"
PARENT = "parent"
READER_MEMORY = "750MB"
FIRST_RUN = N_("First grid")
"""The name of a bundled region's run, which starts before any browser's language is known."""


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
        """The people of each cell who were placed where the building layer looks incomplete."""
        return next(self.folder.glob(UNMAPPED), None)

    @property
    def given_name(self) -> str | None:
        """The name that the planner gave it in a workspace."""
        folder = final_folder(self.folder)
        if not (workspace_of(folder) and name_file(folder).exists()):
            return None
        name = name_file(folder).read_text(encoding="utf-8", errors="replace")
        return _(name) if name == FIRST_RUN else name

    @property
    def name(self) -> str:
        return self.given_name or final_folder(self.folder).name

    @property
    def references(self) -> dict[str, Path]:
        return {name: self.folder / path for name, path in self.record.references.items()}

    @cached_property
    def original(self) -> "Run":
        """The run as the model made it, before any adjustment."""
        return open_run(self.folder / ORIGINAL) if self.record.adjustment else self

    @cached_property
    def parent(self) -> "Run | None":
        """The run that this one was adjusted from."""
        if not self.record.adjustment:
            return None
        return open_run(self.folder / PARENT) if (self.folder / PARENT).exists() else self.original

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
        database = duckdb.connect(self.folder / DATABASE, read_only=True)
        # By default a scan would fill most of the memory with blocks, and spill into the run's own folder.
        database.execute(f"SET memory_limit = '{READER_MEMORY}'; SET enable_progress_bar_print = false")
        if database.sql("SELECT current_setting('temp_directory') LIKE '%.duckdb.tmp'").fetchall()[0][0]:
            database.execute("SET temp_directory = ?", [str(Path(gettempdir(), f"popengine-{uuid4().hex}"))])
        return database

    def explore(self, who: str | None = None) -> "Map":
        """A leafmap map of the grid, or of one further count, for a notebook."""
        from popengine.outputs.export.web_map import explore

        with without_gis_variables():
            return explore(self, who)

    def shapes(self, table: str = "units") -> "gpd.GeoDataFrame":
        """The table `units` or `parents`, with its boundaries in the grid's CRS."""
        import geopandas as gpd

        frame = self.sql("FROM query_table(?) ORDER BY 1", table)
        boundaries = gpd.GeoSeries.from_wkb(frame.pop("boundary").map(bytes), crs=self.record.crs)
        return gpd.GeoDataFrame(frame, geometry=boundaries)


def open_run(folder: Path | str) -> Run:
    """The run in a folder, once its files have been checked."""
    folder = Path(folder).absolute()
    try:
        return Run(folder, read_record(folder))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise PopEngineError(_("{folder} is not a whole run: {cause}", folder=folder, cause=error)) from error
