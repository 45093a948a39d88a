"""The `[model]` table of the region file: how a run is made."""

from typing import Literal

from popengine.region.section import Section

MethodName = Literal["cells", "popse", "yuxi", "forest", "area"]


class Area(Section):
    """The part of the region to map. The model still learns from the whole."""

    units: tuple[str, ...] = ()
    """Ids of census units, at any level."""
    shape: str | None = None
    """A polygon as WKT, in longitude and latitude."""


class Settings(Section):
    """The method and everything that changes its grid."""

    method: MethodName = "cells"
    seed: int = 0
    layers: tuple[str, ...] | None = None
    """The layers to use; all of them when left out."""
    area: Area = Area()
