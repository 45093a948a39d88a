"""Writing the tables of `results.duckdb`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb
import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from popengine.allocation import MODEL, Allocation
from popengine.inputs.census.units import Census
from popengine.storage import not_written

ROW_GROUP = 122_880


@contextmanager
def create_database(path: Path, further_counts: int = 0) -> Iterator[duckdb.DuckDBPyConnection]:
    """DuckDB holds a row group of each column while it writes, so each further count raises its limit on memory."""
    try:
        with duckdb.connect(path, config={"memory_limit": f"{400 + 4 * further_counts}MB"}) as database:
            database.execute("SET enable_progress_bar = false")
            yield database
            database.checkpoint()  # Closing would do it too, but keeps quiet when it fails.
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise not_written(path, error) from error


class Appender:
    """A table that is written in parts. DuckDB takes whole row groups twice as fast, and in half the space.

    `generated` defines columns that take no space, under the name of the column that they follow.
    """

    def __init__(
        self, database: duckdb.DuckDBPyConnection, name: str, generated: Mapping[str, list[str]] | None = None
    ) -> None:
        self.database, self.name, self.generated, self.made = database, name, generated or {}, False
        self.waiting: list[pa.Table] = []

    def add(self, columns: Mapping[str, NDArray]) -> None:
        self.waiting.append(pa.table({key: _with_nulls(values) for key, values in columns.items()}))
        if (count := sum(map(len, self.waiting))) >= 2 * ROW_GROUP:
            self.flush(count - count % ROW_GROUP)

    def flush(self, count: int | None = None) -> None:
        """Write the first `count` waiting rows, or all."""
        if not self.waiting:
            return
        waiting = pa.concat_tables(self.waiting)
        ready = waiting[:count].combine_chunks()
        rows = self.database.from_arrow(pa.Table.from_batches(ready.to_batches(ROW_GROUP), ready.schema))
        if not self.made:
            columns = []
            for name, kind in zip(rows.columns, rows.types, strict=True):
                columns += [f"{quoted(name)} {kind}", *self.generated.get(name, ())]
            self.database.execute(f"CREATE TABLE IF NOT EXISTS {self.name} ({', '.join(columns)})")
        rows.insert_into(self.name)
        self.waiting, self.made = [waiting[len(ready) :]], True


def _with_nulls(values: NDArray) -> pa.Array:
    """NaN becomes NULL. Arrow takes far longer than NumPy to find that there is none."""
    is_known = isinstance(values, np.ndarray) and values.dtype.kind == "f" and not np.isnan(values.sum())
    return pa.array(values, from_pandas=not is_known)


def quoted(name: str) -> str:
    """A column's name for SQL, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


def write_tables(database: duckdb.DuckDBPyConnection, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        database.from_arrow(pa.Table.from_pandas(table, preserve_index=False)).create(name)


def census_tables(census: Census, allocation: Allocation, placed: NDArray[np.float64]) -> dict[str, pd.DataFrame]:
    """`units` and `parents`, given the people of each unit that were `placed` in the mapped area."""
    units = census.units
    has_parent = units.parent >= 0
    more = {
        "parent": units.parent.where(has_parent).astype("Int64"),
        "parent_name": units.parent.map(census.parents["name"]).astype("string"),
        "people": placed,
        "grid_people": allocation.grid_people,
        "area_km2": units.area / 1e6,
        "fallback": (allocation.basis != MODEL) & (placed > 0),
    }
    return {
        "units": _unit_table(units, "unit", pd.concat([pd.DataFrame(more), census.counts], axis=1)),
        "parents": _unit_table(census.parents, "parent", pd.DataFrame()),
    }


def _unit_table(units: gpd.GeoDataFrame, key: str, more: pd.DataFrame) -> pd.DataFrame:
    types = {"level": "int32", "id": "string", "name": "string", "population": "float64"}
    table = pd.concat([pd.DataFrame(units[list(types)]).astype(types), more], axis=1)
    table.insert(0, key, np.arange(len(units), dtype=np.int32))
    return table.assign(boundary=pd.array(units.geometry.to_wkb(), pd.ArrowDtype(pa.binary())))
