"""The pieces that a report is made of. Their text is plain: each format escapes it in its own way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.evaluation.metrics import Values
from popengine.outputs.maps.colours import Scale
from popengine.runs.run import Run

Tone = Literal["good", "level", "bad", "note"]


@dataclass(frozen=True)
class Text:
    text: str
    small: bool = False


@dataclass(frozen=True)
class Points:
    """A list, in which each item is marked as good news, bad news or neither."""

    items: list[tuple[Tone, str]]


@dataclass(frozen=True)
class Figures:
    """Headline numbers, by their labels."""

    numbers: dict[str, str]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    decimals: dict[str, int] = field(default_factory=dict)
    """For the columns of numbers that have any."""
    meanings: dict[str, str] = field(default_factory=dict)
    """For the columns whose titles do not explain themselves."""

    @property
    def numeric(self) -> list[bool]:
        return [pd.api.types.is_numeric_dtype(kind) for kind in self.frame.dtypes]

    @property
    def rows(self) -> list[list[str]]:
        """The cells as they are printed."""
        specs = [
            f"z,.{self.decimals.get(title, 0)}f" if number else ""
            for title, number in zip(self.frame, self.numeric, strict=True)
        ]
        return [
            ["–" if pd.isna(value) else format(value, spec) for value, spec in zip(row, specs, strict=True)]
            for row in self.frame.itertuples(index=False)
        ]


@dataclass(frozen=True)
class Plot:
    """Estimates against counts."""

    title: str
    subtitle: str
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


Picture = Plots | GridMap | AreaMap
Block = Text | Points | Figures | Table | Picture
Sections = dict[str, list[Block]]
"""Blocks under their headings."""
