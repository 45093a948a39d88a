"""The pieces that a report is made of. Their text is plain: each format escapes it in its own way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import geopandas as gpd
import numpy as np
import pandas as pd
from babel.lists import format_list
from numpy.typing import NDArray

from popengine.evaluation.metrics import Values
from popengine.messages import _, current_language
from popengine.outputs.maps.colours import Scale
from popengine.runs.run import Run

Tone = Literal["good", "level", "bad", "warning", "note"]


def length(metres: float) -> str:
    return f"{metres / 1000:g}\N{NO-BREAK SPACE}km" if metres >= 1000 else f"{metres:g}\N{NO-BREAK SPACE}m"


def listed(items: list[str]) -> str:
    """Items as a sentence in the current language joins them."""
    return format_list(items, locale=current_language())


@dataclass(frozen=True)
class Lead:
    """The one sentence to be read first."""

    text: str


@dataclass(frozen=True)
class Text:
    text: str
    small: bool = False


@dataclass(frozen=True)
class Points:
    """A list, in which each item is marked as good news, bad news or neither."""

    items: list[tuple[Tone, str]]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    decimals: dict[str, int] = field(default_factory=dict)
    """For the columns of numbers that have any."""
    meanings: dict[str, str] = field(default_factory=dict)
    """For the columns whose titles do not explain themselves."""
    all_numeric: bool = False
    """Whether even the columns of text hold figures, and so are aligned to the right."""

    @property
    def notes(self) -> list[str]:
        return [_("{term}: {meaning}", term=term, meaning=meaning) for term, meaning in self.meanings.items()]

    @property
    def numeric(self) -> list[bool]:
        return [self.all_numeric or pd.api.types.is_numeric_dtype(kind) for kind in self.frame.dtypes]

    @property
    def rows(self) -> list[list[str]]:
        """The cells as they are printed."""
        numbers = {title: f"z,.{self.decimals.get(title, 0)}f" for title in self.frame.select_dtypes("number")}
        return [
            ["–" if pd.isna(value) else format(value, numbers.get(title, "")) for title, value in row.items()]
            for row in self.frame.to_dict("records")
        ]


@dataclass(frozen=True)
class Bar:
    label: str
    per_cent: float
    own: bool
    note: str


@dataclass(frozen=True)
class Bars:
    title: str
    bars: list[Bar]


@dataclass(frozen=True)
class Curves:
    """Pairs of lines in per cent, each pair in one colour, over evenly spaced `ticks`."""

    across: str
    up: str
    ticks: list[str]
    lines: dict[str, Values]
    mark_pct: float


@dataclass(frozen=True)
class Plot:
    """Estimates against counts."""

    title: str
    counted: Values
    estimated: Values
    line: tuple[float, float] | None = None
    """The slope and intercept of the line fitted to them."""
    groups: Mapping[str, NDArray[np.bool_] | slice] = field(default_factory=lambda: {"": slice(None)})
    """The dots of each colour."""


@dataclass(frozen=True)
class Plots:
    """Scatter plots on the same axes."""

    plots: list[Plot]
    logarithmic: bool = False


@dataclass(frozen=True)
class GridMap:
    run: Run


@dataclass(frozen=True)
class AreaMap:
    shapes: gpd.GeoSeries
    values: Values
    scale: Scale
    tooltips: list[str]


Picture = Bars | Curves | Plots | GridMap | AreaMap
Block = Lead | Text | Points | Table | Picture
Sections = dict[str, list[Block]]
"""Blocks under their headings, which are catalogue messages."""
