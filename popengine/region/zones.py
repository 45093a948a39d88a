"""The `[zones]` tables of the region file: the planner's own files, to count people in with any run."""

from popengine.region.layers import Datum
from popengine.region.section import RegionPath, Section


class Zones(Section):
    """Polygons, facilities or a hazard raster, with the answers to the questions that the file raised."""

    path: RegionPath
    layer: str | None = None
    sheet: str | None = None
    x: str | None = None
    y: str | None = None
    crs: str | None = None
    swap_axes: bool = False
    datum: Datum | None = None
