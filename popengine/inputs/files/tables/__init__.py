"""Spreadsheets and CSV files, as frames of text under the header that they really have."""

import csv
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.archives import check_file
from popengine.inputs.files.tables.headers import split_header
from popengine.inputs.questions import Question, some_of
from popengine.messages import _

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (*WORKBOOK_SUFFIXES, ".csv", ".tsv", ".txt")
_BATCH_ROWS = 10_000

csv.field_size_limit(2**31 - 1)  # a boundary written as WKT is one cell


def read_table(
    path: Path, *, sheet: str | None = None, header_row: int | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """The table as stripped text, indexed by its row numbers in the file.

    Empty rows, repeated headers and footers are dropped. The lines above the header are in `attrs["title"]`.
    """
    check_file(path, limits.TABLE_MB)
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    cells, lengths = _cells(_sheet_rows(path, sheet) if is_workbook else _csv_rows(path, encoding), path)
    is_filled = cells.ne("")
    table = split_header(cells.loc[is_filled.any(axis=1), is_filled.any()], header_row)
    if table.empty:
        raise PopEngineError(_("{file} has no rows of data under a header.", file=path.name))
    if not is_workbook:
        _check_widths(cells, lengths, table.index.intersection(cells.index), path)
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
    """The column of that name, whatever its case and spacing, or the only one whose label has that part."""
    part, parts = folded(wanted), set(map(folded, wanted.split(" / ")))
    headings = {label: [folded(heading) for heading in label.split(" / ")] for label in map(str, table)}
    found = (
        [label for label in headings if label == wanted]
        or [label for label in headings if folded(label) == part]
        or [label for label, own in headings.items() if own[-1] == part]
        or [label for label, own in headings.items() if parts <= set(own)]
        or [label for label in headings if part and part in folded(label)]
        or [label for label, own in headings.items() if len(parts) > 1 and part.endswith("/" + "/".join(own))]
    )
    if len(found) == 1:
        return found[0]
    if found:
        problem = _("Several columns of {file} have {column} in their label.", file=path.name, column=wanted)
    else:
        problem = _("{file} has no column called {column}.", file=path.name, column=wanted)
    if key:
        raise Question(problem, key, found or table.columns)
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


def _csv_rows(path: Path, encoding: str | None) -> Iterator[list[str]]:
    try:
        data = path.read_bytes()
        limits.TABLE_ROWS.enforce(data.count(b"\n"), path.name)
        text = data.decode(encoding or encoding_of(data)).lstrip("\ufeff").rstrip("\x1a")
        delimiter = max("\t;|,", key=lambda mark: _regular_rows(islice(_split(text[:200_000], mark), 200)))
        if '"' not in text:  # every separator then ends a cell, so a table past the limit need not be parsed
            limits.TABLE_CELLS.enforce(text.count(delimiter) + text.count("\n"), path.name)
        elif len(text) > limits.TABLE_CELLS.most:
            limits.TABLE_CELLS.enforce(sum(map(len, _split(text, delimiter))), path.name)
        yield from _split(text, delimiter)
    except (OSError, UnicodeError, LookupError, csv.Error) as error:
        raise PopEngineError(
            _("{file} cannot be read as CSV ({cause}). Save it as xlsx or CSV UTF-8.", file=path.name, cause=error)
        ) from error


def _cells(rows: Iterable[list[str]], path: Path) -> tuple[pd.DataFrame, pd.Series]:
    """The stripped cells and the length of each row, by row number. Batches keep few Python strings alive."""
    rows, batches, lengths, width = iter(rows), [pd.DataFrame()], list[int](), 0
    while batch := list(islice(rows, _BATCH_ROWS)):
        lengths += map(len, batch)
        width = max(width, *map(len, batch))
        limits.TABLE_CELLS.enforce(len(lengths) * width, path.name)
        padded = [row if len(row) == width else row + [""] * (width - len(row)) for row in batch]
        batches.append(pd.DataFrame(padded, index=range(len(batch)), dtype="str"))
    numbers = pd.RangeIndex(1, len(lengths) + 1)
    cells = pd.concat(batches).set_axis(numbers).apply(lambda column: column.fillna("").str.strip())
    return cells, pd.Series(lengths, index=numbers)


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    lines = map(re.Match.group, re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))  # StringIO would copy it fourfold
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _regular_rows(rows: Iterable[list[str]]) -> int:
    """How many rows share the commonest number of fields, above one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _check_widths(cells: pd.DataFrame, lengths: pd.Series, body: pd.Index, path: Path) -> None:
    """An unquoted 1,234 shifts the rest of its row, and an unclosed quote swallows the rows below it."""
    width = lengths.loc[: max(body[0] - 1, 1)].max()
    too_long = body[cells.iloc[:, width:].loc[body].ne("").any(axis=1)]
    swallowing = (row for row in body[lengths[body].between(1, width - 1)] if "\n" in cells.at[row, lengths[row] - 1])
    for row in chain(too_long, swallowing):
        raise PopEngineError(
            _(
                "Row {row} of {file} does not fit the header. Put quotes round any value with a separator in it, "
                "or save the table as xlsx.",
                row=row,
                file=path.name,
            )
        )
