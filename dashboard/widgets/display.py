"""The small pieces that every page is made of."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.navigation import page
from popengine.errors import PopEngineError
from popengine.inputs.questions import Question
from popengine.messages import _

if TYPE_CHECKING:
    from plotly.graph_objects import Figure
    from streamlit.elements.lib.column_types import ColumnConfig

YEARS = (1000, 2200)
SPLITS = re.compile(r"(?=\\[:@])|(?<=w)(?=ww)|(?<=\\[-<>~])(?=\\[-=>])", re.IGNORECASE)
ADDRESS = re.compile(r"(https?://[!#-;=?-~]*[\w/=])", re.ASCII)


def plain(text: object) -> str:
    """Users' text, escaped so that Markdown shows it as it was typed."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", str(text))
    # Streamlit finds icons, emoji, arrows and links after it undoes escapes. An empty span splits them, and unlike an
    # invisible character it is not copied with the text.
    return SPLITS.sub(":small[]", escaped).replace("\n", "  \n")


def linked(text: str) -> str:
    """Like `plain`, for the engine's own messages, whose addresses become links that can be copied."""
    parts = ADDRESS.split(text)
    return "".join(f"<{part}>" if index % 2 else plain(part) for index, part in enumerate(parts))


def explained(error: Exception) -> str:
    if isinstance(error, Question):
        return error.text  # without the advice on the region file
    if isinstance(error, PopEngineError):
        return str(error)
    if isinstance(error, OSError):
        return _("A file could not be read or written: {cause}", cause=error)
    return _("Something went wrong. Reload the page to try again. The window that runs PopEngine shows the details.")


def number(value: float | None, decimals: int = 0) -> str:
    return "–" if pd.isna(value) else f"{value:z,.{decimals}f}"


def heading(title: str, lead: str) -> None:
    """A page's name, and one sentence on what it is for."""
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.caption(lead)


def section(title: str, lead: str) -> None:
    with st.container(gap=None):
        st.subheader(title, anchor=False)
        st.caption(lead)


def problem(error: object) -> None:
    st.error(plain(error), icon=":material/error:")


def empty_state(title: str, hint: str, page_name: str | None = None) -> None:
    """What a page shows when it has nothing yet, with a link to the page where that can be changed."""
    with st.container(border=True, horizontal_alignment="center", key=f"empty-{title}"):
        st.subheader(title, anchor=False, text_alignment="center")
        st.caption(hint, text_alignment="center")
        if page_name is None or page_name not in session.page_names():
            return
        if st.button(_("Go to {page}", page=page(page_name).title), type="primary", key=f"go-{title}"):
            session.go_to(page_name)


def table(
    frame: pd.DataFrame,
    *,
    height: int | Literal["auto", "content"] = "auto",
    row_height: int | None = None,
    column_config: "Mapping[str, ColumnConfig] | None" = None,
) -> None:
    """A sortable table whose numbers are rounded to suit each column."""
    formats = {
        str(name): st.column_config.NumberColumn(format=number_format(column.dropna().astype(float)))
        for name, column in frame.select_dtypes("number").items()
    }
    st.dataframe(
        frame,
        height=height,
        hide_index=True,
        column_config=formats | dict(column_config or {}),
        row_height=row_height,
        placeholder="–",
    )


def number_format(column: pd.Series) -> str:
    """The decimals that a column uses, up to three; up to one beside large numbers; none where those are the rule.

    A column of tiny numbers shows their first digits, and one of years has no thousands separator.
    """
    sizes = column.abs()
    if 0 < sizes.max() < 0.01:
        return "%.3g"
    most = (0 if sizes.median() >= 100 else 1) if sizes.max() >= 1000 else 3
    decimals = next(count for count in range(most + 1) if column.round(count).equals(column.round(most)))
    return f"%.{decimals}f" if column.between(*YEARS).all() else f"%,.{decimals}f"


def chart(figure: "Figure", key: str | None = None) -> None:
    figure.update_layout(margin={"l": 0, "r": 10, "t": 40 if figure.layout.title.text else 20, "b": 0})
    figure.update_layout(colorway=st.get_option("theme.chartCategoricalColors"))
    st.plotly_chart(figure, key=key, config={"displayModeBar": False, "showSendToCloud": False})
