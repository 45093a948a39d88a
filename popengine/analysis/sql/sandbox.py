"""The script that answers one query, as an Arrow stream on standard output.

Checking that a statement is a SELECT is not enough, since a WITH clause can hold a COPY. So nothing is checked, and
the database is instead left with no way to write, load or reach anything. It imports no other part of the project,
to start quickly.
"""

import json
import sys
from pathlib import Path

import duckdb
import pyarrow as pa

BATCH_ROWS = 100_000
DUCKDB_SHARE = 0.75
"""Of the memory limit. A long scan fills all that DuckDB is given, and its allocator holds some more."""


def locked_database(databases: dict[str, str], seconds: float, memory_gb: float) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
            "temp_directory": "",
            "memory_limit": f"{DUCKDB_SHARE * memory_gb}GB",
        }
    )
    names = ['"{}"'.format(name.replace('"', '""')) for name in databases]
    for name, path in zip(names, databases.values(), strict=True):
        database.execute(f"ATTACH {duckdb.ConstantExpression(path)} AS {name} (READ_ONLY)")
    database.execute(
        f"""USE {names[0]};
        SET enable_progress_bar = false;
        SET max_execution_time = {int(seconds * 1000) + 5000};  -- In case the watching process has died.
        SET enable_external_access = false;
        SET disabled_filesystems = 'LocalFileSystem';
        SET lock_configuration = true"""
    )
    return database


def plain_columns(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Only numbers, truth values and text, which every table, chart and file can take."""
    columns = []
    for number, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        if kind.id in ("decimal", "hugeint", "uhugeint"):
            column = f"#{number}::DOUBLE"
        elif kind.id in ("boolean", "float", "double") or kind.id.endswith(("int", "integer")):
            column = f"#{number}"
        else:
            is_shape = (name, kind.id) == ("boundary", "blob")
            column = f"ST_AsText(ST_GeomFromWKB(#{number}))" if is_shape else f"#{number}::VARCHAR"
        columns.append(duckdb.SQLExpression(column).alias(name))
    return relation.select(*columns)


def without_last_semicolon(sql: str) -> str:
    """DuckDB nests the text in another query, which fails if a comment follows the last semicolon."""
    text = sql.encode()
    last = max((start for start, kind in duckdb.tokenize(sql) if kind != duckdb.token_type.comment), default=0)
    return text[:last].decode() if text[last : last + 1] == b";" else sql


def write_answer(databases: dict[str, str], sql: str, rows: int | None, seconds: float, memory_gb: float) -> None:
    database = locked_database(databases, seconds, memory_gb)
    if (relation := database.sql(without_last_semicolon(sql))) is None:
        return
    batches = plain_columns(relation if rows is None else relation.limit(rows)).to_arrow_reader(BATCH_ROWS)
    with pa.ipc.new_stream(sys.stdout.buffer, batches.schema) as stream:
        for batch in batches:
            stream.write_batch(batch)


if __name__ == "__main__":
    try:
        write_answer(**json.loads(Path(sys.argv[1]).read_bytes()))
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        sys.exit(str(error))
