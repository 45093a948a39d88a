"""How a level's files were read, with every choice open to correction."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.pages.regions.forms import Form
from dashboard.widgets.actions import action
from dashboard.widgets.display import plain, table
from dashboard.widgets.downloads import download
from popengine.errors import PopEngineError
from popengine.inputs.census import Join, level_boundaries, level_table, write_template
from popengine.inputs.files import is_ballpark, layer_names, sheet_names
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import ROLES, CensusLevel
from popengine.workspace.editing import key_label, value_label

ENCODINGS = ("utf-8", "gb18030", "big5", "cp932", "cp949", "cp1252", "cp1251", "utf-16")
ROWS_SHOWN = 100


def show(form: Form, level: CensusLevel, join: Join | None) -> None:
    # A file that cannot be read has its message above, and shows only the choices that may mend it.
    with suppress(PopEngineError):
        _table_choices(form, level)
    if level.only and join is None:
        text = f"{key_label('only')}: {value_label('only', level.only)}"
        _revocable(form, text, _("Everything in the files"), only=None)
    with suppress(PopEngineError):
        _boundary_choices(form, level)
    if join:
        template = partial(write_template, places=join.places)
        download(_("Table of these boundaries to fill in"), "census.xlsx", template, key=form.subject)


def _table_choices(form: Form, level: CensusLevel) -> None:
    st.markdown(_("**Counts**, from {file}", file=plain(level.counts_file.name)))
    if level.table:
        _table_format(form, level, sheet_names(level.table))
    rows = level_table(level)
    table(rows.head(ROWS_SHOWN), height=180)
    *role_columns, last = st.columns(4)
    _roles(form, role_columns, "", rows, level)
    with last:
        form.select("population", level.population, rows, automatic=True)
    unit, basis, *others = st.columns(4)
    with unit:
        form.select("unit", level.unit or 1, automatic=True)
    with basis:
        form.select("basis", level.basis, automatic=True)
    if level.over_parent:
        with others[0]:
            form.select("over_parent", level.over_parent)
    if level.rows:
        chosen = some_of(f"{column} = {value_label('rows', value)}" for column, value in level.rows.items())
        text = _("Only the rows with {choice} were used.", choice=chosen)
        _revocable(form, text, _("Choose other rows"), rows={})
    if level.zero_marks:
        _revocable(form, _("“{marks}” means 0", marks=some_of(level.zero_marks)), _("Ask again"), zero_marks=[])
    st.checkbox(
        key_label("scale_to_totals"), level.scale_to_totals, **form.bind("scale_to_totals", level.scale_to_totals)
    )
    form.credit(level.credit)


def _table_format(form: Form, level: CensusLevel, sheets: list[str]) -> None:
    source, header, decimal, duplicates = st.columns(4)
    with source:
        if sheets:
            form.select("sheet", level.sheet or (sheets[0] if len(sheets) == 1 else None), sheets, automatic=True)
        else:
            form.select("encoding", level.encoding, ENCODINGS, automatic=True)
    with header:
        form.number("header_row", key_label("header_row"), level.header_row, least=1)
    with decimal:
        form.select("decimal", level.decimal, automatic=True)
    with duplicates:
        form.select("duplicates", level.duplicates, automatic=True)


def _revocable(form: Form, text: str, button: str, **blank: object) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.write(plain(text))
        action(button, f"revoke:{form.subject}:{list(blank)}", partial(form.choose, **blank))


def _boundary_choices(form: Form, level: CensusLevel) -> None:
    st.markdown(_("**Boundaries**, from {file}", file=plain(level.boundaries.name)))
    crs, axes, datum, last = st.columns(4)
    with crs:
        form.crs(level.crs)
    with axes:
        form.select("swap_axes", level.swap_axes)
    with datum:
        form.select("datum", level.datum, automatic=True)
    with last:
        if level.layer:
            form.select("layer", level.layer, layer_names(level.boundaries))
        else:
            form.select("boundary_encoding", level.boundary_encoding, ENCODINGS, automatic=True)
    fields, shapes = level_boundaries(level)
    if level.table:
        table(fields.head(ROWS_SHOWN), height=180)
        _roles(form, st.columns(4), "boundary_", fields, level)
    if level.shift or is_ballpark(shapes.crs):
        form.shift(level.shift)


def _roles(form: Form, columns: Sequence[DeltaGenerator], prefix: str, frame: pd.DataFrame, level: CensusLevel) -> None:
    for column, role in zip(columns, ROLES, strict=False):
        chosen = getattr(level, prefix + role)
        with column:  # A code may be several columns joined, which is not among the file's own.
            form.select(prefix + role, chosen, dict.fromkeys(["", *frame, chosen or ""]), automatic=True)
