"""What a covariate is, and what a layer must do to give some."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.covariates.labels import category_label, layer_label
from popengine.messages import _


@dataclass(frozen=True)
class Covariate:
    """One number for each cell."""

    layer: str
    measure: str
    """A catalogue message, such as "road length"."""
    detail: str = ""
    """The category, class or band that it is limited to."""
    radius_m: int = 0
    """Above 0, it is the mean over a Gaussian neighbourhood with this standard deviation."""
    basic: bool = False
    """One of the plain covariates that the published methods use."""
    presence: bool = False
    """Above zero, it marks people's presence."""
    role: Literal["", "empty", "built", "buildings", "streets", "setting", "population", "elevation"] = ""
    smooth: bool = False
    """Its neighbourhoods are covariates too."""
    part: bool = False
    """It is one category's or one class's part of its layer."""
    per: str = ""
    """The measure of the same layer that it is divided by, to make a mean."""

    @property
    def name(self) -> str:
        parts = (self.layer, self.measure, self.detail, f"{self.radius_m} m" if self.radius_m else "")
        return " / ".join(filter(None, parts))

    def label(self) -> str:
        """Its plain name in the current language."""
        detail = self.detail if self.measure == "value" else self.detail and category_label(self.detail)
        measure = f"{_(self.measure)} ({detail})" if detail else _(self.measure)
        text = f"{layer_label(self.layer)}: {measure}" if self.layer else measure
        return _("{covariate}, {metres} m around", covariate=text, metres=self.radius_m) if self.radius_m else text


class Source(Protocol):
    """A layer, made ready to be measured on any tile of one grid."""

    @property
    def covariates(self) -> tuple[Covariate, ...]: ...

    @property
    def bounded(self) -> pd.DataFrame | None:
        """The wild values that were cut down to a bound."""

    def measure(self, tile: GeoBox) -> NDArray[np.float32]:
        """Covariates by rows by columns. NaN is a missing value."""
