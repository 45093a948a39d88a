"""Columns of text as numbers of people, each in the unit that is declared for it."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs.census.keys import filled
from popengine.inputs.census.reading import vocabulary
from popengine.inputs.census.reading.vocabulary import label_unit, says, title_unit
from popengine.inputs.files.numbers import MARK, bare_digits, decimal_marks, parse_numbers, without_flags
from popengine.inputs.files.tables import find_column
from popengine.inputs.questions import Preview, Question
from popengine.messages import _
from popengine.region import CensusLevel
from popengine.region.census import JOINED

THROUGH = "…"
UNITS = (1, 1000, 10_000, 1_000_000)
_MOST_PEOPLE = 1e11
_SAMPLE_CELLS = 30_000


def sample_numbers(table: pd.DataFrame, taken: Iterable[str | None] = ()) -> pd.DataFrame:
    """Rows from all over the table, in the columns other than `taken` that are mostly numbers."""
    table = table.drop(columns=list(taken), errors="ignore")
    sample = table.iloc[:: len(table) // max(50, _SAMPLE_CELLS // max(table.shape[1], 1)) + 1]
    cells = pd.Series(sample.to_numpy().ravel(), dtype="str")
    text = _digits(cells)
    mark = _decimal_marks(text)[0]
    numbers = parse_numbers(text, mark).fillna(parse_numbers(text, "," if mark == "." else "."))
    is_word = numbers.isna() & (cells != "") & ~cells.str.fullmatch(MARK)
    frame = pd.DataFrame(numbers.to_numpy().reshape(sample.shape), index=sample.index, columns=sample.columns)
    return frame.loc[:, frame.count() >= is_word.to_numpy().reshape(sample.shape).sum(axis=0).clip(1)]


def rough_numbers(column: pd.Series) -> pd.Series:
    """A column as numbers, with no question on its decimal mark. Enough to compare or preview it."""
    if _are_bare_digits(column):
        return column.astype(float)
    text = _digits(column)
    return parse_numbers(text, _decimal_marks(text)[0])


def declared_unit(table: pd.DataFrame, label: str) -> int | None:
    return label_unit(label) or title_unit(table.attrs.get("title", ""))


def summed_columns(table: pd.DataFrame, label: str, path: Path) -> list[str]:
    """The columns that `population` names: one, several as in `Male + Female`, or a run as in `0-4 + … + 85+`."""
    parts = [label] if label in table else label.split(JOINED)
    ends = [find_column(table, part, path, "population") for part in parts if part not in (THROUGH, "...")]
    return ends if len(ends) == len(parts) else list(table.loc[:, ends[0] : ends[-1]])


def preview(table: pd.DataFrame, label: str) -> Preview:
    columns = summed_columns(table, label, Path())
    people = sum(rough_numbers(table[column]).sum() for column in columns) * (declared_unit(table, label) or 1)
    first = table[label][table[label] != ""].head(3) if label in table else ()
    return Preview(float(people), tuple(first))


def population_of(table: pd.DataFrame, level: CensusLevel) -> tuple[pd.Series, pd.Series]:
    """The people of each row, NaN where the table gives no count; and the cell as written, or the one that has none."""
    people, cells = pd.Series(0.0, index=table.index), pd.Series("", index=table.index, dtype="str")
    for label in summed_columns(table, level.population, level.counts_file) if level.population else ():
        cells = cells.mask(people.notna(), table[label])
        people += _values(table, label, level.unit or 1, level)
    if says(vocabulary.PER_CENT, level.population or "") and people.max() <= 100 * (level.unit or 1):
        raise _rate_question(level.population or "", level, "population")
    if people.isna().all():
        file = level.counts_file.name
        raise PopEngineError(_("{file} has no counts under {column}.", file=file, column=level.population))
    return people, cells


def are_fractional(values: pd.Series) -> bool:
    """Whether most of the values have decimals."""
    return bool(2 * (values.to_numpy() % 1 > 0).sum() > values.count())


def has_undeclared_unit(people: pd.Series) -> bool:
    """Counts with a few decimals are usually thousands. A model's estimates have many, and are larger."""
    has_few_decimals = (people.round(3) == people).sum() == people.count()
    return are_fractional(people) and bool(has_few_decimals or people.median() < 1000)


def unit_question(problem: str, total_as_written: float, units: Iterable[int] = UNITS) -> Question:
    previews = {unit: Preview(total_as_written * unit) for unit in units}
    return Question(problem, "unit", previews, previews)


def further_counts(table: pd.DataFrame, people: pd.Series, level: CensusLevel, notes: list[str]) -> pd.DataFrame:
    """The columns of `counts`, then the sums of `groups`."""
    groups = {
        name: [find_column(table, label, level.counts_file, "groups") for label in labels]
        for name, labels in level.groups.items()
    }
    wanted = dict.fromkeys([*level.counts, *(label for labels in groups.values() for label in labels)])
    columns = pd.DataFrame({label: _count(table, label, people, level, notes) for label in wanted}, index=table.index)
    sums = {name: columns[list(dict.fromkeys(labels))].sum(axis=1, min_count=1) for name, labels in groups.items()}
    return pd.DataFrame(dict(columns[list(level.counts)]) | sums, index=table.index)


def _count(table: pd.DataFrame, label: str, people: pd.Series, level: CensusLevel, notes: list[str]) -> pd.Series:
    """A further column in people. It shares the population's unit only if it has none, and is of that size."""
    cells = table[label]
    is_per_cent = says(vocabulary.PER_CENT, label) or cells.str.endswith("%").any()
    written, everyone = rough_numbers(cells.str.removesuffix("%")), people / (level.unit or 1)
    if is_per_cent and written.max() <= 100:
        notes.append(_("{column} is in per cent, and was converted as a share of the population.", column=label))
        return written * people / (1 if written.max() <= 1 and not says("%", label) else 100)
    has_decimals, population_has_decimals = map(are_fractional, (written, everyone))
    may_have_decimals = population_has_decimals or max(level.unit or 1, label_unit(label) or 1) > 1
    is_rate = has_decimals and not label_unit(label) and says(vocabulary.RATE, label)
    if is_per_cent or is_rate or (has_decimals and not may_have_decimals):
        raise _rate_question(label, level, "counts" if label in level.counts else "groups")
    is_alike = written.sum() <= 2 * everyone.sum() and (has_decimals or not population_has_decimals)
    values = _values(table, label, label_unit(label) or (level.unit if is_alike else None) or 1, level)
    if values.notna().all():
        return values
    for row in table.index[values.isna() & is_spoilt(cells)]:
        raise PopEngineError(not_a_count(level.counts_file, row, cells[row], label))
    return values.mask(cells.str.fullmatch("[-–—－]"), 0)


def _rate_question(label: str, level: CensusLevel, key: str) -> Question:
    problem = _(
        "{column} in {file} is a rate or an average, which cannot be spread like people. Use a column of counts.",
        column=label,
        file=level.counts_file.name,
    )
    return Question(problem, key)


def is_spoilt(cells: pd.Series) -> pd.Series:
    """Of cells that are no count, those that were meant as one, such as `about 340` or `-340`."""
    return cells.str.contains(r"\d") & ~cells.str.fullmatch(MARK) & (cells.str.len() < 30)


def marks_in(cells: pd.Series) -> pd.Series:
    """Of cells that are no count, each mark such as `X` or a dash. An empty cell or `NA` is not one."""
    is_mark = cells.str.fullmatch(MARK) & ((cells.map(filled) != "") | cells.str.fullmatch("[-—]+"))
    return cells.where(is_mark & ~cells.str.startswith("#"), "")


def not_a_count(path: Path, row: int, value: str, column: str) -> str:
    return _(
        "Row {row} of {file} has {value} under {column}, which is not a count. Correct it or empty the cell.",
        row=row,
        file=path.name,
        value=value,
        column=column,
    )


def _values(table: pd.DataFrame, label: str, unit: int, level: CensusLevel) -> pd.Series:
    if _are_bare_digits(table[label]):
        return table[label].astype(float) * unit
    text = _digits(table[label].mask(table[label].isin(level.zero_marks), "0"))
    marks = [level.decimal] if level.decimal else _decimal_marks(text)
    # 1,234 people and 1.234 thousand are plain enough. The other two pairings could be read either way.
    doubtful = text[text.str.contains(r"\d\.\d" if unit == 1 else r"\d,\d")]
    if len(marks) > 1 and len(doubtful):
        others = table.drop(columns=label).head(1000)
        marks = decimal_marks(_digits(pd.Series(others.to_numpy().ravel(), dtype="str")))
    if len(marks) > 1 and len(doubtful):
        problem = _(
            "Row {row} of {file} has {value}, which can be read in two ways. Which is the decimal mark?",
            row=doubtful.index[0],
            file=level.counts_file.name,
            value=doubtful.iloc[0],
        )
        previews = {mark: Preview(float(parse_numbers(text, mark).sum() * unit)) for mark in marks}
        raise Question(problem, "decimal", marks, previews)
    values = parse_numbers(text, marks[0])
    values = values.where(values.between(0, _MOST_PEOPLE))
    return values if unit == 1 else (values * unit).round(4)


def _are_bare_digits(cells: pd.Series) -> bool:
    """Most columns are, and then need none of the patterns that make hundreds of columns slow."""
    return bool(cells.str.fullmatch("[0-9]{1,11}").all())


def _digits(cells: pd.Series) -> pd.Series:
    return bare_digits(without_flags(cells))


def _decimal_marks(text: pd.Series) -> list[str]:
    """Where `340` stands among many like `1.200`, the point groups digits: decimals would be given for all."""
    marks = decimal_marks(text)
    if len(marks) > 1 and text.str.fullmatch(r"[1-9]\d{0,2}").any():
        for separator, decimal in (".,", ",."):
            if text.str.fullmatch(rf"\d+\{separator}\d+").sum() >= 5:
                return [decimal]
    return marks
