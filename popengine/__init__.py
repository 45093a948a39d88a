"""Dasymetric mapping: spread a census over a grid, and see how far to trust the result."""

import os
from pkgutil import resolve_name
from typing import Any

from popengine.errors import PopEngineError

# QGIS, ArcGIS and PostGIS leave these pointing at their own versions of what the wheels already carry.
for _name in ("PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH"):
    os.environ.pop(_name, None)

# Loaded on first use, so that importing any one module does not import the whole engine.
_API = {
    "Region": "region",
    "read_region": "region",
    "write_region": "region",
    "check": "checking",
    "run": "pipeline",
    "Run": "runs.run",
    "open_run": "runs.run",
    "query": "analysis.sql",
    "count_people": "analysis.zonal.counts",
    "write_report": "outputs.report",
}
__all__ = ["PopEngineError", *_API]


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(name)
    return resolve_name(f"{__name__}.{_API[name]}:{name}")
