"""How a level's files were read, with every choice open to correction."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.pages.regions.forms import WORDS, Editor
from dashboard.widgets.display import plain, table
from dashboard.widgets.downloads import download
from popengine.errors import PopEngineError
from popengine.inputs.census import BASES, Join, count_columns, level_boundaries, level_table, write_template
from popengine.inputs.files import DATUMS, is_ballpark, layer_names, sheet_names
from popengine.inputs.questions import some_of
from popengine.messages import N_, _
from popengine.region import CensusLevel
from popengine.region.census import ROLES

ROLE_LABELS = {"id": N_("Code column"), "name": N_("Name column"), "parent": N_("Parent column")}
ENCODINGS = ("utf-8", "gb18030", "big5", "cp932", "cp949", "cp1252", "cp1251", "utf-16")


def show(editor: Editor, join: Join | None) -> None:
    level = join.level if join else editor.level
    # A file that cannot be read has its message at the top of the page, and shows only the choices that may mend it.
    with suppress(PopEngineError):
        _table_choices(editor, level)
    with suppress(PopEngineError):
        _boundary_choices(editor, level)
    if join:
        template = partial(write_template, places=join.places)
        download(_("Table of these boundaries to fill in"), "census.xlsx", template)


def _table_choices(editor: Editor, level: CensusLevel) -> None:
    st.markdown(_("**Counts**, from {file}", file=plain(level.counts_file.name)))
    if level.table:
        columns = st.columns(4)
        with columns[0]:
            if sheets := sheet_names(level.table):
                _select(editor, _("Sheet"), "sheet", sheets, level.sheet or (sheets[0] if len(sheets) == 1 else None))
            else:
                _select(editor, _("Text encoding"), "encoding", ENCODINGS, level.encoding)
        columns[1].number_input(
            _("Header row"), 1, None, level.header_row, placeholder=_("Automatic"), **editor.bind("header_row")
        )
        for column, key, label in (
            (columns[2], "decimal", _("Decimal mark")),
            (columns[3], "duplicates", _("Repeated rows")),
        ):
            with column:
                _select(editor, label, key, WORDS[key], getattr(level, key))
    rows = level_table(level)
    table(rows.head(100), height=180)
    *role_columns, last = st.columns(4)
    _roles(editor, role_columns, "", rows, level)
    with last:
        _select(editor, _("Population column"), "population", rows, level.population)
    unit, basis, further = st.columns([1, 1, 2])
    with unit:
        _select(editor, _("Unit of the counts"), "unit", WORDS["unit"], level.unit or 1)
    with basis:
        _select(editor, _("Who is counted"), "basis", BASES, level.basis)
    others = count_columns(rows, [level.id or "", level.population or ""])
    further.multiselect(
        _("Further counts to carry along"),
        dict.fromkeys([*others, *level.counts]),
        level.counts,
        placeholder=_("Age groups, sex, households"),
        **editor.bind("counts"),
    )
    if level.rows:
        chosen = some_of(f"{column} = {value}" for column, value in level.rows.items())
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write(plain(_("Only the rows with {choice} were used.", choice=chosen)))
            st.button(_("Choose other rows"), on_click=partial(editor.choose, rows={}))
    st.checkbox(
        _("Scale units to the totals of their parents where they do not add up"),
        level.scale_to_totals,
        **editor.bind("scale_to_totals"),
    )
    editor.credit(level.credit)


def _boundary_choices(editor: Editor, level: CensusLevel) -> None:
    st.markdown(_("**Boundaries**, from {file}", file=plain(level.boundaries.name)))
    crs, axes, datum, last = st.columns(4)
    with crs:
        editor.crs(level.crs)
    with axes:
        editor.select(_("Order of coordinates"), "swap_axes", WORDS["swap_axes"], level.swap_axes)
    with datum:
        _select(editor, _("Drawn on"), "datum", DATUMS, level.datum)
    with last:
        if level.layer:
            _select(editor, _("Layer"), "layer", layer_names(level.boundaries), level.layer)
        else:
            _select(editor, _("Text encoding"), "boundary_encoding", ENCODINGS, level.boundary_encoding)
    fields, shapes = level_boundaries(level)
    if level.table:
        table(fields.head(100), height=180)
        _roles(editor, st.columns(4), "boundary_", fields, level)
    if level.shift or is_ballpark(shapes.crs):
        editor.shift(level.shift)


def _roles(editor: Editor, columns: Iterable[Any], prefix: str, frame: pd.DataFrame, level: CensusLevel) -> None:
    for column, role in zip(columns, ROLES, strict=False):
        with column:
            _select(editor, _(ROLE_LABELS[role]), prefix + role, ["", *frame], getattr(level, prefix + role))


def _select(editor: Editor, label: str, key: str, options: Iterable[Any], value: object) -> None:
    """A choice that can be handed back to be worked out."""
    editor.select(label, key, options if value is None else [None, *options], value)
