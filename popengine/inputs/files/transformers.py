"""PROJ's transformers, which take longer to make than to use."""

from functools import lru_cache

from pyproj import CRS, Transformer


@lru_cache(maxsize=64)
def transformer(source: CRS | str, target: CRS | str, *, past_180: bool = False) -> Transformer:
    """With x first. `past_180` lets longitudes run on, where they would jump to the other side."""
    return Transformer.from_crs(source, target, always_xy=True, force_over=past_180)
