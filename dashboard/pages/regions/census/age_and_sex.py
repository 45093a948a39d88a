"""Further counts, such as age groups: single columns, and groups that are sums of columns."""

from contextlib import suppress
from functools import partial

import streamlit as st

from dashboard.pages.regions.census.shown_level import ShownLevel
from dashboard.state import forget
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain
from dashboard.widgets.inputs import kept
from popengine.errors import PopEngineError
from popengine.inputs.census import Join
from popengine.messages import _
from popengine.workspace.editing import column_previews, key_label, suggested_groups, with_group


def offer_groups(level: ShownLevel, join: Join) -> None:
    """One click for each usual group that the table's columns give, and the total of every further count."""
    if offered := suggested_groups(join.level):

        def save(names: list[str]) -> None:
            own = {name: columns for name, columns in level.saved.groups.items() if offered.get(name) != columns}
            level.choose(groups=own | {name: offered[name] for name in offered if name in names})

        chosen = [name for name in offered if name in level.saved.groups]
        st.pills(
            _("Also map these groups"),
            list(offered),
            selection_mode="multi",
            default=chosen,
            format_func=plain,
            help="\n\n".join(plain(_definition(name, columns)) for name, columns in offered.items()),
            **level.form.bind("groups", chosen, save, offered),
        )
    if len(join.counts.columns):
        st.caption(plain(" · ".join(f"{name}: {number(total)}" for name, total in join.counts.sum().items())))


def edit_groups(level: ShownLevel) -> None:
    saved, previews = level.saved, {}
    with suppress(PopEngineError):  # The page's top says why the table cannot be read.
        previews = column_previews(level.understood)
    columns = [column for column in dict.fromkeys([*previews, *saved.counts]) if column != level.understood.population]
    st.multiselect(
        key_label("counts"),
        list(dict.fromkeys([*columns, *saved.counts])),
        list(saved.counts),
        placeholder=_("Age groups, sex, households"),
        **level.form.bind("counts", list(saved.counts), options=columns),
    )
    for name, parts in saved.groups.items():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(plain(_definition(name, parts)), width="stretch")
            others = {other: columns for other, columns in saved.groups.items() if other != name}
            action(_("Remove"), level.key("remove-group", name), partial(level.choose, groups=others))
    _new_group(level, columns)


def _new_group(level: ShownLevel, columns: list[str]) -> None:
    def add() -> None:
        level.choose(groups=with_group(level.saved, name, parts))
        forget("regions/new-group/")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = kept(st.text_input, "regions/new-group/name")(_("New group"), max_chars=40, placeholder="80+", width=160)
        parts = kept(st.multiselect, "regions/new-group/columns")(
            _("The columns that it adds up"), columns, placeholder=_("Type to search"), wrap=True
        )
        action(_("Add this group"), level.key("add-group"), add)


def _definition(name: str, columns: tuple[str, ...]) -> str:
    return f"{name} = {' + '.join(columns)}"
