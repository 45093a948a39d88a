"""Telling a table's title, its header of one or several rows, and its footer from its data."""

import re
from collections import Counter

import pandas as pd

from popengine.inputs.files.numbers import NUMBER, bare_digits

YEAR = r"(?:19|20)\d\d"
_ROWS_SEARCHED = 60
_HEADING = re.compile("(?i)人口|人数|合计|总计|population|persons|total|latitude|纬度")


def split_header(cells: pd.DataFrame, header_row: int | None) -> pd.DataFrame:
    """The rows of data under their labels. `cells` has no empty row or column."""
    if cells.empty:
        return cells
    top = cells.head(_ROWS_SEARCHED) if header_row is None else cells.loc[header_row:].head(_ROWS_SEARCHED)
    rows = [[re.sub(r"(?i)^unnamed: \d+.*", "", cell) for cell in row] for row in top.to_numpy()]
    numeric = top.apply(lambda column: bare_digits(column).str.fullmatch(NUMBER)).to_numpy()
    figures = [[cell for cell, flag in zip(*pair, strict=True) if flag] for pair in zip(rows, numeric, strict=True)]
    start = 0 if header_row else _first_wide_row(rows, figures)
    end = start + bool(header_row or not _is_data(rows[start], figures[start]))
    while start < end < len(rows) and any(figures) and _continues(rows[start:end], rows[end], figures[end]):
        end += 1
    if end >= len(rows):
        return cells.iloc[:0]
    body = cells.loc[top.index[end] :]
    for header in top.to_numpy()[start:end]:
        body = body[body.ne(list(header)).any(axis=1)]
    body = _without_footer(body).set_axis(_labels(rows[start:end], cells.columns), axis=1)
    above = cells.loc[: top.index[start] - 1].to_numpy().ravel()
    body.attrs["title"] = " ".join(cell for cell in dict.fromkeys(above) if cell and not cell.startswith("Unnamed: "))
    return body


def _without_footer(body: pd.DataFrame) -> pd.DataFrame:
    """Last rows of one cell are remarks, unless they carry on the labels above and only lack their counts."""
    wide = body.ne("").sum(axis=1) > min(1, len(body.columns) - 1)
    size = int(wide[::-1].cummax().sum())
    if 0 < size < len(body):
        above, below = body.iloc[:size, 0], body.iloc[size:, 0]
        is_label = below.str.len().between(1, 2 * above.str.len().max()) & ~below.str.contains("[:：]")
        is_label &= below.str.match(r"\d").isin(above.str.match(r"\d"))
        size += int((is_label & (body.index.diff()[size:] == 1)).cummin().sum())
    return body.iloc[:size]


def _first_wide_row(rows: list[list[str]], figures: list[list[str]]) -> int:
    """Titles are short beside the rows below them, or hold remarks such as `Unit: persons`."""
    widths = [sum(map(bool, row)) for row in rows]
    for number, row in enumerate(rows[:-1]):
        is_remark = widths[number] < max(widths) and any(re.search("[:：]|^#", cell) for cell in row)
        is_banner = len(set(row) - {""}) < min(2, max(widths))
        header_follows = all(rows[number + 1]) and row[0] not in ("", rows[number + 1][0]) and not figures[number + 1]
        if not (is_remark or is_banner or (header_follows and not all(row) and any(figures))):
            return number
    return 0


def _is_data(row: list[str], figures: list[str]) -> bool:
    """A header may hold years, or ages beside several words."""
    return not all(re.fullmatch(YEAR, cell) for cell in figures) and (len(figures) * 2 >= len(row) or len(row) < 4)


def _continues(header: list[list[str]], row: list[str], figures: list[str]) -> bool:
    if figures:
        only_years = all(re.fullmatch(YEAR, cell) for cell in figures) and len(set(figures)) > 1
        return only_years and row[0] in ("", header[-1][0])
    columns = list(zip(*header, strict=True))
    is_complete = len(set(columns)) == len(columns) and all(map(any, columns))
    return row[0] in ("", header[-1][0]) or any(_HEADING.search(cell) or (cell and not is_complete) for cell in row[1:])


def _labels(header: list[list[str]], positions: pd.Index) -> list[str]:
    """Each column's headings from the top down. A merged heading is carried to the right, within its own parent."""
    paths: list[list[str]] = [[] for _position in positions]
    for depth, row in enumerate(header):
        for column, cell in enumerate(row):
            is_merged = not cell and column and any(below[column] for below in header[depth + 1 :])
            inherits = is_merged and paths[column - 1][:-1] == paths[column]
            paths[column].append(paths[column - 1][-1] if inherits else tidy(cell))
    labels = [
        " / ".join(filter(None, dict.fromkeys(path))) or f"#{position + 1}"
        for path, position in zip(paths, positions, strict=True)
    ]
    seen: Counter[str] = Counter()
    for number, label in enumerate(labels):
        seen[label] += 1
        labels[number] = label if seen[label] == 1 else f"{label} #{seen[label]}"
    return labels


def tidy(label: str) -> str:
    """Chinese headings and names are padded with spaces to line up."""
    return re.sub(r"(?<=[\u3400-\u9fff]) | (?=[\u3400-\u9fff])", "", " ".join(label.split()))
