"""Tables as CSV and xlsx files in which users' text stays text."""

import codecs
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

import duckdb
import pyarrow as pa

from popengine.errors import PopEngineError
from popengine.messages import _

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "pd.DataFrame | pa.RecordBatchReader"

EXCEL_ROWS = 1_048_575
FORMULA = r"^\s*([=+@]|-.*[^0-9.])"
"""Text that a spreadsheet might run."""


def print_rows(rows: Rows) -> None:
    """A table for the eye on a terminal, and CSV for a program otherwise."""
    if sys.stdout.isatty():
        with duckdb.connect() as database:
            _relation(database, rows).show(max_rows=100)
    else:
        _stream_csv(rows, sys.stdout.buffer)


def write_csv(rows: Rows, path: Path) -> None:
    """A CSV file in UTF-8, with the byte order mark that Excel needs to read Chinese."""
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)
        _stream_csv(rows, file)


def write_xlsx(sheets: Mapping[str, "pd.DataFrame"], path: Path) -> None:
    """A workbook with a sheet for each table."""
    import xlsxwriter

    if any(len(frame) > EXCEL_ROWS for frame in sheets.values()):
        raise PopEngineError(_("Excel holds at most {rows:,} rows. Choose another format.", rows=EXCEL_ROWS))
    with xlsxwriter.Workbook(packed := io.BytesIO(), {"in_memory": True}) as book:
        bold = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EEF2F6"})
        whole, decimal = (book.add_format({"num_format": pattern}) for pattern in ("#,##0", "#,##0.0#"))
        for name, frame in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for column, (label, values) in enumerate(frame.items()):
                sheet.write_string(0, column, _inert(label), bold)
                numeric = values.dtype.kind in "iuf"
                style = whole if numeric and (values.dropna() % 1 == 0).all() else decimal
                for row, value in values.reset_index(drop=True).dropna().items():
                    if numeric and abs(value) < float("inf"):
                        sheet.write_number(row + 1, column, value, style)
                    else:
                        sheet.write_string(row + 1, column, _inert(value))
            sheet.autofit(600)
    path.write_bytes(packed.getbuffer())


def _inert(value: object) -> str:
    """XlsxWriter passes text between `<r>` and `</r>` into the file as markup, even through `write_string`."""
    text = str(value)
    return f"{text} " if text.endswith("</r>") else text


def _relation(database: duckdb.DuckDBPyConnection, rows: Rows) -> duckdb.DuckDBPyRelation:
    database.execute("SET enable_progress_bar = false")
    return database.from_arrow(
        rows if isinstance(rows, pa.RecordBatchReader) else pa.table(rows.reset_index(drop=True))
    )


def _stream_csv(rows: Rows, stream: BinaryIO) -> None:
    with duckdb.connect() as database, tempfile.TemporaryDirectory() as folder:
        relation = _relation(database, rows)
        columns = []
        for number, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
            column = _as_text(f"#{number}") if kind.id == "varchar" else f"#{number}"
            columns.append(duckdb.SQLExpression(column).alias(f"'{name}" if re.match(FORMULA, name) else name))
        path = Path(folder) / "rows.csv"
        relation.select(*columns).write_csv(str(path))
        with path.open("rb") as file:
            shutil.copyfileobj(file, stream)


def _as_text(column: str) -> str:
    """SQL that puts an apostrophe before anything that a spreadsheet would run."""
    return f"""CASE
        WHEN regexp_matches({column}, '{FORMULA}', 's') THEN '''' || {column}
        ELSE nullif({column}, '') END"""
