"""Telling a table's title, its header of one or several rows, and its footer from its data.

The columns of numbers show where the data starts and ends, so that no language is assumed.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.inputs.files.numbers import MARK, NUMBER, bare_digits, without_flags

YEAR = r"(?:19|20)\d\d"
_PERIOD = re.compile(rf"(\d\d?[./-]){{0,2}}{YEAR}|{YEAR}([./-]\d\d?){{1,2}}|{YEAR}(0[1-9]|1[0-2])([0-3]\d)?")
_ROWS_SEARCHED = 100
_PIVOT_COLUMNS = 4


@dataclass(frozen=True)
class _Block:
    """Some rows of a table, with what each cell holds."""

    row_numbers: list[int]
    text: list[list[str]]
    digits: NDArray[np.object_]
    """Each cell without its flags and spaces."""
    is_number: NDArray[np.bool_]
    is_word: NDArray[np.bool_]
    widths: NDArray[np.intp]
    """The filled cells of each row."""

    @classmethod
    def of(cls, cells: pd.DataFrame) -> "_Block":
        text = pd.Series(cells.to_numpy().ravel(), dtype="str").str.replace(r"(?i)^unnamed: \d+.*", "", regex=True)
        digits = bare_digits(without_flags(text))
        is_number = digits.str.fullmatch(NUMBER)
        is_word = (text != "") & ~is_number & ~text.str.fullmatch(MARK)
        text_grid, digits_grid, numbers, words = (
            column.to_numpy().reshape(cells.shape) for column in (text, digits, is_number, is_word)
        )
        return cls(list(cells.index), text_grid.tolist(), digits_grid, numbers, words, (text_grid != "").sum(axis=1))

    def figures(self, row: int) -> list[str]:
        return list(self.digits[row, self.is_number[row]])

    def numeric_columns(self) -> NDArray[np.bool_]:
        with_figures = self.is_number.any(axis=1)
        return self.is_number.sum(axis=0) > self.is_word[with_figures].sum(axis=0)

    def rows_of_numbers(self, columns: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.flatnonzero(self.is_number[:, columns].sum(axis=1) > self.is_word[:, columns].sum(axis=1))

    def is_title(self, row: int) -> bool:
        """One text alone, or a remark such as `Unit: persons`."""
        is_remark = any(re.search("[:：]|^#", cell) for cell in self.text[row])
        widest = self.widths.max()
        is_alone = len(set(self.text[row]) - {""}) < min(2, widest)
        return is_alone or (is_remark and self.widths[row] < widest and self.widths[row] <= 3)


def split_header(cells: pd.DataFrame, header_row: int | None) -> pd.DataFrame:
    """The rows of data under their labels. `cells` has no empty row or column."""
    searched = cells.loc[header_row:].head(_ROWS_SEARCHED)
    if searched.empty:
        return searched
    top = _Block.of(searched)
    numeric = top.numeric_columns()
    start, end = _header_span(top, numeric, starts_at_top=header_row is not None)
    if end >= len(searched):
        return cells.iloc[:0]
    body = cells.loc[top.row_numbers[end] :]
    for header in searched.to_numpy()[start:end]:  # printed tables repeat their header on each page
        same_start = body[body.iloc[:, 0] == header[0]]
        body = body.drop(index=same_start.index[same_start.eq(list(header)).all(axis=1)])
    body = _without_footer(body, _count_columns(numeric))
    labels = _labels(top.text[start:end], cells.columns)
    body = _unpacked(_panels_stacked(body.set_axis(labels, axis=1), numeric))
    body = _blocks_filled(body.set_axis(numbered(list(body.columns)), axis=1))
    above = cells.loc[: top.row_numbers[start] - 1].to_numpy().ravel()
    body.attrs["title"] = "\n".join(cell for cell in dict.fromkeys(above) if cell and not cell.startswith("Unnamed: "))
    return body


def tidy(label: str) -> str:
    """Chinese headings and names are padded with spaces to line up."""
    return re.sub(r"(?<=[\u3400-\u9fff]) | (?=[\u3400-\u9fff])", "", " ".join(label.split()))


def _header_span(top: _Block, numeric: NDArray[np.bool_], starts_at_top: bool) -> tuple[int, int]:
    """The header's first row, and the first row below it. They are equal if there is no header."""
    first_wide = 0 if starts_at_top else next((row for row in range(len(top.text)) if not top.is_title(row)), 0)
    candidates = [row for row in top.rows_of_numbers(numeric).tolist() if row >= starts_at_top]
    data = next((row for row in candidates if _is_data(top, row, numeric)), None)
    if data is None:
        return first_wide, first_wide + 1
    headings = [row for row in range(data) if top.is_word[row, numeric].any() or _has_heading_figures(top, row)]
    if not headings and not starts_at_top:
        return min(first_wide, data), data
    start = 0 if starts_at_top else _header_start(top, headings[-1], numeric)
    end = data
    while end - 1 > start and _is_body_row(top, start, end - 1, numeric):
        end -= 1
    return start, end


def _is_data(top: _Block, row: int, numeric: NDArray[np.bool_]) -> bool:
    """Whether a row of numbers is neither a heading of years or ages nor a line such as `Table, 14` above it."""
    has_header = any(top.is_word[above, numeric].any() and not top.is_title(above) for above in range(row))
    if _has_heading_figures(top, row):
        above, first = top.text[row - 1], top.text[row][0]
        is_column_number = _is_sequence(top.figures(row)) and not (top.is_word[row, 0] and len(first) > 2)
        names_new_place = row > 0 and first not in ("", above[0]) and not is_column_number
        return (
            has_header and names_new_place and _is_complete([above], top.is_number[row]) and not top.is_title(row - 1)
        )
    if 2 * top.widths[row] > np.median(top.widths[row:]):
        return True
    return has_header and top.widths[:row].max() >= np.median(top.widths[row:])


def _has_heading_figures(top: _Block, row: int) -> bool:
    return _are_periods(top.figures(row)) or _is_sequence(top.figures(row))


def _are_periods(figures: list[str]) -> bool:
    return bool(figures) and all(map(_PERIOD.fullmatch, figures))


def _is_sequence(figures: list[str]) -> bool:
    """Single ages, five-year ages, or the numbers that printed tables give their columns."""
    if len(figures) < 3 or not all(re.fullmatch(r"-?\d{1,3}", figure) for figure in figures):
        return False
    steps = np.diff(np.abs(np.array(figures, dtype=int)))
    return bool((steps == 1).mean() >= 0.8 or (len(steps) > 3 and (steps == 5).mean() >= 0.8))


def _is_complete(header: list[list[str]], columns: NDArray[np.bool_]) -> bool:
    """Whether each of the columns has headings, and others than the rest."""
    headings = [heading for heading, is_wanted in zip(zip(*header, strict=True), columns, strict=True) if is_wanted]
    return len(set(headings)) == len(headings) and all(map(any, headings))


def _header_start(top: _Block, last: int, numeric: NDArray[np.bool_]) -> int:
    """Go up from the last row of headings, as far as a title, or a gap above a header that is complete."""
    start = last
    while start and not top.is_title(start - 1):
        after_gap = top.row_numbers[start] - top.row_numbers[start - 1] > 1
        is_preamble = after_gap or (top.figures(start - 1) and not _has_heading_figures(top, start - 1))
        if is_preamble and _is_complete(top.text[start : last + 1], np.ones_like(numeric)):
            break
        start -= 1
    return start


def _is_body_row(top: _Block, start: int, row: int, numeric: NDArray[np.bool_]) -> bool:
    """Whether a row just above the first numbers is a place whose counts are missing or mistyped."""
    header, cells = top.text[start:row], top.text[row]
    if _has_heading_figures(top, row) or not _is_complete(header, np.array(cells) != ""):
        return False
    if not top.is_word[row, numeric].any():
        return cells[0] != header[-1][0]
    has_digits = any(re.search(r"\d", re.sub(YEAR, "", cell)) for cell in cells)
    return has_digits and numeric.sum() <= 2 and cells[0] not in ("", header[-1][0])


def _count_columns(numeric: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The columns of numbers without the leading codes, under which a footnote's own number may stand."""
    after_text = numeric & np.logical_or.accumulate(~numeric)
    return after_text if after_text.any() else numeric


def _without_footer(body: pd.DataFrame, counts: NDArray[np.bool_]) -> pd.DataFrame:
    """Below the last numbers, the first remark starts the footer. A label that only lacks its counts is no remark."""
    size = 0
    for start in range(len(body) - _ROWS_SEARCHED, -_ROWS_SEARCHED, -_ROWS_SEARCHED) if counts.any() else ():
        block = _Block.of(body.iloc[max(start, 0) : start + _ROWS_SEARCHED])
        if len(rows := block.rows_of_numbers(counts)):
            size = max(start, 0) + int(rows[-1]) + 1
            break
    is_wide = body.iloc[size:].ne("").sum(axis=1) > min(1, len(body.columns) - 1)
    if not size:
        size = int(is_wide[::-1].cummax().sum())
    if size in (0, len(body)):
        return body.iloc[:size]
    above, below = body.iloc[:size, 0], body.iloc[size:, 0]
    is_label = below.str.len().between(1, 2 * above.str.len().max()) & ~below.str.contains("[:：]|^_")
    is_label &= below.str.match(r"\d").isin(above.str.match(r"\d")) & (body.index.diff()[size:] == 1)
    return body.iloc[: size + int((is_label | is_wide[below.index]).cummin().sum())]


def _labels(header: list[list[str]], positions: pd.Index) -> list[str]:
    """Each column's headings from the top down. A merged heading is carried to the right, within its own parent."""
    paths: list[list[str]] = [[] for _position in positions]
    for depth, row in enumerate(header):
        for column, cell in enumerate(row):
            is_merged = not cell and column and any(below[column] for below in header[depth + 1 :])
            inherits = is_merged and paths[column - 1][:-1] == paths[column]
            paths[column].append(paths[column - 1][-1] if inherits else tidy(cell))
    return [
        " / ".join(filter(None, dict.fromkeys(path))) or f"#{position + 1}"
        for path, position in zip(paths, positions, strict=True)
    ]


def _panels_stacked(body: pd.DataFrame, numeric: NDArray[np.bool_]) -> pd.DataFrame:
    """A table printed in panels side by side, as one. A later panel's rows are numbered on from the first's."""
    labels = list(body.columns)
    width = labels.index(labels[0], 1) if labels.count(labels[0]) > 1 else 0
    if width < 2 or labels != labels[:width] * (len(labels) // width) or numeric[:width].all():
        return body
    name = int(np.argmin(numeric))
    if body.iloc[:, name].eq(body.iloc[:, name + width]).mean() > 0.5:
        return body
    panels = [body.iloc[:, left : left + width] for left in range(0, len(labels), width)]
    stacked = pd.concat(panel.set_axis(body.index + number * body.index[-1]) for number, panel in enumerate(panels))
    return stacked[stacked.ne("").any(axis=1)]


def _unpacked(body: pd.DataFrame) -> pd.DataFrame:
    """A first column such as Eurostat's `unit,sex,geo\\time`, as a column for each of its parts."""
    parts = body.columns[0].split("\\")[0].split(",")
    is_packed = len(parts) > 1 and all(part and part == part.strip() for part in parts)
    if not (is_packed and len(body.columns) > 1 and body.iloc[:, 0].str.count(",").eq(len(parts) - 1).all()):
        return body
    return pd.concat([body.iloc[:, 0].str.split(",", expand=True).set_axis(parts, axis=1), body.iloc[:, 1:]], axis=1)


def _blocks_filled(body: pd.DataFrame) -> pd.DataFrame:
    """A pivot table writes a year or a place once, beside a block of rows that the next column repeats in each."""
    for position in reversed(range(min(_PIVOT_COLUMNS, body.shape[1] - 1) if len(body) else 0)):
        column, inner = body.iloc[:, position], body.iloc[:, position + 1]
        is_start = column != ""
        if is_start.iloc[0] and 2 <= is_start.sum() <= len(body) / 2 and inner.ne("").all():
            largest = is_start.cumsum().value_counts().max()
            if inner.nunique() <= min(1.5 * largest, 0.6 * len(body)):
                body = body.assign(**{body.columns[position]: column.where(is_start).ffill()})
    return body


def numbered(labels: list[str]) -> list[str]:
    """The labels, with a number after each that is repeated."""
    seen: Counter[str] = Counter()
    unique = []
    for label in labels:
        seen[label] += 1
        unique.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return unique
