"""The region file as validated, frozen values."""

from popengine.region.census import CensusLevel
from popengine.region.file import Region, read_region, write_region
from popengine.region.layers import Layer, Reference
from popengine.region.settings import Area, Settings

__all__ = ["Area", "CensusLevel", "Layer", "Reference", "Region", "Settings", "read_region", "write_region"]
