"""How a level's files were read, with every choice open to correction."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.display import plain, table
from dashboard.downloads import download
from dashboard.pages.regions.editing import Editor, choice
from popengine.errors import PopEngineError
from popengine.inputs.boundaries import layer_names
from popengine.inputs.census import BASES
from popengine.inputs.columns import ROLES, count_columns
from popengine.inputs.coordinates import crs_label
from popengine.inputs.datum import DATUMS, is_ballpark
from popengine.inputs.join import Join
from popengine.inputs.questions import Question, some_of
from popengine.inputs.sources import level_boundaries, level_table
from popengine.inputs.tables import sheet_names
from popengine.inputs.template import write_template
from popengine.messages import N_, _
from popengine.region import CensusLevel

ROLE_LABELS = {"id": N_("Code column"), "name": N_("Name column"), "parent": N_("Parent column")}
ENCODINGS = ("utf-8", "gb18030", "big5", "cp932", "cp949", "cp1252", "cp1251", "utf-16")
WORDS: dict[str, dict[Any, str]] = {
    "unit": {1: N_("People"), 1000: N_("Thousands"), 10_000: N_("Ten thousands (万人)"), 1_000_000: N_("Millions")},
    "decimal": {".": N_("A point: 1,234.5"), ",": N_("A comma: 1.234,5")},
    "duplicates": {"add": N_("Add them up"), "first": N_("Keep the first"), "separate": N_("They are separate places")},
    "swap_axes": {False: N_("Longitude first"), True: N_("Latitude first")},
    "basis": BASES,
    "datum": DATUMS,
}


def ask(editor: Editor, question: Question) -> None:
    """A question that must be answered before the level can be joined."""
    st.info(plain(question.text), icon=":material/help:")
    if question.key.startswith("rows."):
        save = editor.bind(
            "rows", lambda value: editor.save_level(rows=editor.level.rows | {question.key[6:-1]: value})
        )
        choice(_("Your answer"), question.options, None, {}, is_question=True, **save)
    elif question.key == "crs":
        _crs(editor, _("Your answer"), "answer", question.options, None)
    elif question.options and question.key in CensusLevel.model_fields and question.key != "counts":
        _select(editor, _("Your answer"), question.key, question.options, None, widget="answer")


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
    st.markdown(_("**Counts**, from {file}", file=plain((level.table or level.boundaries).name)))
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
            st.button(_("Choose other rows"), on_click=partial(editor.save_level, rows={}))
    st.checkbox(
        _("Scale units to the totals of their parents where they do not add up"),
        level.scale_to_totals,
        **editor.bind("scale_to_totals"),
    )
    st.text_input(_("Source, as the report should credit it"), level.credit, **editor.bind("credit"))


def _boundary_choices(editor: Editor, level: CensusLevel) -> None:
    st.markdown(_("**Boundaries**, from {file}", file=plain(level.boundaries.name)))
    crs, axes, datum, last = st.columns(4)
    with crs:
        _crs(editor, _("Coordinate system"), "crs", (), level.crs)
    with axes:
        _select(editor, _("Order of coordinates"), "swap_axes", WORDS["swap_axes"], level.swap_axes)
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
        shift = editor.bind("shift", lambda text: editor.save_level(shift=text.replace(",", " ").split() or None))
        st.text_input(_("Shift to WGS 84 (3 or 7 numbers)"), " ".join(map(str, level.shift or ())), **shift)


def _roles(editor: Editor, columns: Iterable[Any], prefix: str, frame: pd.DataFrame, level: CensusLevel) -> None:
    for column, role in zip(columns, ROLES, strict=False):
        with column:
            _select(editor, _(ROLE_LABELS[role]), prefix + role, ["", *frame], getattr(level, prefix + role))


def _select(editor: Editor, label: str, key: str, options: Iterable[Any], value: object, widget: str = "") -> None:
    """A choice of the level's `key`."""
    options = [None, *options] if value is not None and key != "swap_axes" else options
    save = editor.bind(widget or key, lambda chosen: editor.save_level(**{key: chosen}))
    choice(label, options, value, WORDS.get(key, {}), is_question=bool(widget), **save)


def _crs(editor: Editor, label: str, widget: str, likely: Iterable[str], value: str | None) -> None:
    options = list(dict.fromkeys([*filter(None, [value]), *likely]))
    st.selectbox(
        label,
        options,
        0 if value else None,
        format_func=crs_label,
        placeholder=_("Choose, or type a code such as EPSG:4547") if widget == "answer" else _("As the file says"),
        accept_new_options=True,
        width=500 if widget == "answer" else "stretch",
        **editor.bind(widget, lambda chosen: editor.save_level(crs=chosen)),
    )
