"""The region file as validated, frozen values."""

from popengine.region.census import COVERED, ROLES, SUM, CensusLevel
from popengine.region.file import Region, read_region, write_region
from popengine.region.layers import COLUMN_KEYS, COLUMN_LABELS, KINDS, RASTER_KINDS, VECTOR_KINDS, Layer, Reference
from popengine.region.settings import CELL_TREES, Area, MethodName, Parameters, Settings

__all__ = [
    "CELL_TREES",
    "COLUMN_KEYS",
    "COLUMN_LABELS",
    "COVERED",
    "KINDS",
    "RASTER_KINDS",
    "ROLES",
    "SUM",
    "VECTOR_KINDS",
    "Area",
    "CensusLevel",
    "Layer",
    "MethodName",
    "Parameters",
    "Reference",
    "Region",
    "Settings",
    "read_region",
    "write_region",
]
