"""The rows of a census table: which of them to use, and how many people each holds."""

from pathlib import Path

import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs.census.columns import stated_unit
from popengine.inputs.census.keys import clean_code, code_key, filled
from popengine.inputs.files.headers import tidy
from popengine.inputs.files.numbers import bare_digits, decimal_marks, parse_numbers
from popengine.inputs.files.tables import find_column, folded
from popengine.inputs.questions import Question, some_of
from popengine.messages import _
from popengine.region import CensusLevel

_NIL = ("-", "–", "—")
_MOST_GROUPS = 100


def chosen_rows(table: pd.DataFrame, wanted: dict[str, str], path: Path) -> pd.DataFrame:
    """The rows with the wanted value in each of the columns named."""
    for label, value in wanted.items():
        column = table[find_column(table, label, path)]
        table = table[column.map(folded) == folded(value)]
        if table.empty:
            problem = _("No row of {file} has {value} under {column}.", file=path.name, value=value, column=label)
            raise Question(problem, f'rows."{label}"', column.unique())
    return table


def place_labels(table: pd.DataFrame, columns: tuple[str | None, ...], path: Path, key: str) -> pd.DataFrame:
    """The `id`, `name` and `parent` of each row, from those three columns. `key` is the id's in the region file."""
    blank = pd.Series("", index=table.index, dtype="str")
    ids, names, parents = (table[label] if label else blank for label in columns)
    for row, code in ids[ids.str.fullmatch(r"\d[.,]\d*[eE]\+\d+")].items():
        problem = _(
            "Row {row} of {file} has the code {code}: a spreadsheet has cut off its last digits. Export the file "
            "again with the codes formatted as text, or use no code column and match by name.",
            row=row,
            file=path.name,
            code=code,
        )
        raise Question(problem, key)
    return pd.DataFrame(
        {"id": ids.map(clean_code), "name": names.map(filled).map(tidy), "parent": parents.map(clean_code)}
    )


def ask_which_rows(table: pd.DataFrame, labels: pd.DataFrame, level: CensusLevel, path: Path) -> None:
    """Ask when most units have a row for each year, sex or the like."""
    units = labels.groupby(list(labels)).ngroup()
    if level.duplicates or units.nunique() > 0.6 * len(table) or not (level.id or level.name):
        return
    sizes = table.drop(columns=[level.population, *level.counts]).nunique().sort_values(kind="stable")
    for label in sizes.index[sizes.between(2, min(_MOST_GROUPS, len(table) // 2))]:
        if table[label].groupby(units).nunique().mean() >= 1.5:
            problem = _(
                "{file} repeats each unit, with a row for each value of {column}. Which rows should be used?",
                file=path.name,
                column=label,
            )
            raise Question(problem, f'rows."{label}"', table[label].unique())


def people(table: pd.DataFrame, label: str, level: CensusLevel, path: Path) -> pd.Series:
    """A column of counts in people, with NaN where the table gives none."""
    unit = (stated_unit(label) if label != level.population else None) or level.unit or 1
    text = bare_digits(table[label].replace(_NIL, "0").map(filled)).str.removesuffix("人")
    marks = [level.decimal] if level.decimal else decimal_marks(text)
    values = parse_numbers(text, marks[0])
    for row in table.index[(text != "") & ~values.between(0, 1e11)]:
        raise PopEngineError(
            _(
                "Row {row} of {file} has {value} under {column}, which is not a count. Correct it or empty the cell.",
                row=row,
                file=path.name,
                value=table.loc[row, label],
                column=label,
            )
        )
    # 1,234 people and 1.234 thousand are plain enough. The other two pairings could be read either way.
    for row in table.index[text.str.contains("." if unit == 1 else ",", regex=False) & (len(marks) > 1)]:
        problem = _(
            "Row {row} of {file} has {value}, which can be read in two ways. Which is the decimal mark?",
            row=row,
            file=path.name,
            value=text[row],
        )
        raise Question(problem, "decimal", marks)
    return values if unit == 1 else (values * unit).round(4)


def ask_unit(population: pd.Series, path: Path, column: str) -> None:
    """Small counts with decimals are usually thousands, in a table that does not say so."""
    if (population % 1 > 0).mean() > 0.5 and population.median() < 1000:
        problem = _(
            "The counts under {column} in {file} have decimals. How many people does 1 stand for?",
            column=column,
            file=path.name,
        )
        raise Question(problem, "unit", [1, 1000, 10_000, 1_000_000])


def rounding_step(population: pd.Series, unit: int) -> float:
    """What the counts were rounded to, so that a total may differ from the sum of its rows."""
    steps = (unit / 10**decimals for decimals in range(7))
    return next((step for step in steps if step > 1 and not (population % step).any()), 0)


def without_duplicates(rows: pd.DataFrame, counts: list[str], level: CensusLevel, path: Path) -> pd.DataFrame:
    """One row for each unit, as the planner decided. Rows with no id or name are all different."""
    by_name = (rows["parent"] + "/" + rows["name"]).map(folded).where(rows["name"] != "", rows.index.astype("str"))
    identity = rows["id"].map(code_key).where(rows["id"] != "", "/" + by_name)
    repeated = identity.duplicated(keep=False)
    if not repeated.any() or level.duplicates == "separate":
        return rows
    if level.duplicates is None:
        same = rows[identity == identity[repeated].iloc[0]]
        problem = _(
            "Rows {rows} of {file} are all {unit} (repeated units: {count}). Add such rows up, keep the first, "
            "or treat them as separate places?",
            rows=some_of(same.index),
            file=path.name,
            unit=f"{same['id'].iloc[0]} {same['name'].iloc[0]}".strip(),
            count=identity[repeated].nunique(),
        )
        raise Question(problem, "duplicates", ["add", "first", "separate"])
    if level.duplicates == "add":
        rows = rows.assign(**rows[counts].groupby(identity).transform("sum"))
    return rows[~identity.duplicated()]
