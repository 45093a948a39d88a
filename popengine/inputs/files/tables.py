"""Spreadsheets and CSV files, as frames of text under the header that they really have."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.archives import check_file
from popengine.inputs.files.headers import split_header
from popengine.inputs.questions import Question, some_of
from popengine.messages import _

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (*WORKBOOK_SUFFIXES, ".csv", ".tsv", ".txt")


def read_table(
    path: Path, *, sheet: str | None = None, header_row: int | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """The table as stripped text, indexed by its row numbers in the file.

    Empty rows, repeated headers and footers are dropped. The lines above the header are in `attrs["title"]`.
    """
    check_file(path, limits.TABLE_MB)
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    rows = _sheet_rows(path, sheet) if is_workbook else _csv_rows(path, encoding)
    width = max(map(len, rows), default=0)
    limits.TABLE_CELLS.enforce(len(rows) * width, path.name)
    padded = [row if len(row) == width else row + [""] * (width - len(row)) for row in rows]
    cells = pd.DataFrame(padded, index=range(1, len(rows) + 1), dtype="str")
    cells = cells.apply(lambda column: column.str.strip())
    table = split_header(cells.loc[cells.ne("").any(axis=1), cells.ne("").any()], header_row)
    if table.empty:
        raise PopEngineError(_("{file} has no rows of data under a header.", file=path.name))
    if not is_workbook:
        _check_widths(rows, table.index, path)
    return table


def sheet_names(path: Path) -> list[str]:
    """The sheets of a workbook that have a table on them; none for a CSV file."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return []
    with _workbook(path) as workbook:
        if len(names := workbook.sheet_names) == 1:
            return names
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        return [sheet.name for sheet in sheets if min(sheet.height, sheet.width) > 1]


def find_column(table: pd.DataFrame, wanted: str, path: Path, key: str | None = None) -> str:
    """The column of that name, whatever its case and spacing, or of that name in the header's last row."""
    exact = [label for label in table if label == wanted]
    alike = [label for label in table if folded(label) == folded(wanted)]
    last = [label for label in table if folded(label.rpartition(" / ")[2]) == folded(wanted)]
    if len(found := exact or alike or last) == 1:
        return str(found[0])
    problem = _("{file} has no column called {column}.", file=path.name, column=wanted)
    if key:
        raise Question(problem, key, table.columns)
    raise PopEngineError(_("{problem} Its columns are: {columns}.", problem=problem, columns=some_of(table, 20)))


def folded(text: str) -> str:
    """Text without its case, spacing and full-width forms."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", text)).casefold()


def cell_text(value: object) -> str:
    """A cell as text. Whole numbers lose their `.0`, since they may be codes."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def encoding_of(data: bytes) -> str:
    import chardet

    return chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"] or "utf-8"


def _sheet_rows(path: Path, sheet: str | None) -> list[list[str]]:
    if sheet is None and len(filled := sheet_names(path)) > 1:
        raise Question(_("{file} has several sheets.", file=path.name), "sheet", filled)
    with _workbook(path) as workbook:
        name = sheet or [*filled, *workbook.sheet_names][0]
        if name not in workbook.sheet_names:
            problem = _("{file} has no sheet called {sheet}.", file=path.name, sheet=name)
            raise Question(problem, "sheet", workbook.sheet_names)
        page = workbook.get_sheet_by_name(name, load_merged_cells=False)
        limits.TABLE_CELLS.enforce((page.total_height + 1) * (page.total_width + 1), path.name)
        return [list(map(cell_text, row)) for row in page.to_python(skip_empty_area=False)]


@contextmanager
def _workbook(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                limits.TABLE_MB.enforce(sum(part.file_size for part in archive.infolist()) / limits.MEGABYTE, path.name)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            yield workbook
    except (CalamineError, zipfile.BadZipFile) as error:
        raise PopEngineError(
            _("{file} cannot be read as a workbook. Open it and save it as xlsx, with no password.", file=path.name)
        ) from error


def _csv_rows(path: Path, encoding: str | None) -> list[list[str]]:
    try:
        data = path.read_bytes()
        limits.TABLE_ROWS.enforce(data.count(b"\n"), path.name)
        text = data.decode(encoding or encoding_of(data)).lstrip("\ufeff").rstrip("\x1a")
        delimiter = max("\t;|,", key=lambda mark: _regular_rows(islice(_split(text[:200_000], mark), 200)))
        return list(_split(text, delimiter))
    except (OSError, UnicodeError, LookupError, csv.Error) as error:
        raise PopEngineError(
            _("{file} cannot be read as CSV ({cause}). Save it as xlsx or CSV UTF-8.", file=path.name, cause=error)
        ) from error


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _regular_rows(rows: Iterable[list[str]]) -> int:
    """How many rows share the commonest number of fields, above one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _check_widths(rows: list[list[str]], body: pd.Index, path: Path) -> None:
    """An unquoted 1,234 shifts the rest of its row, and an unclosed quote swallows the rows below it."""
    width = max(map(len, rows[: max(body[0] - 1, 1)]))
    for number in body:
        row = rows[number - 1]
        if any(map(str.strip, row[width:])) or (len(row) < width and "\n" in row[-1]):
            raise PopEngineError(
                _(
                    "Row {row} of {file} does not fit the header. Put quotes round any value with a separator in it, "
                    "or save the table as xlsx.",
                    row=number,
                    file=path.name,
                )
            )
