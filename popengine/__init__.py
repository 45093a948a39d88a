"""Dasymetric mapping: spread a census over a grid, and see how far to trust the result."""

from pkgutil import resolve_name
from typing import Any

from popengine import startup
from popengine.errors import PopEngineError

startup.place_compiled_kernels()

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
    "residents": "analysis.zonal.residents",
    "within_walk": "analysis.access",
    "suggest_sites": "analysis.access",
    "adjust": "adjustment",
    "suggest_checks": "adjustment",
    "write_report": "outputs.report",
}
__all__ = ["PopEngineError", *_API]


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(name)
    with startup.without_gis_variables():
        value = resolve_name(f"{__name__}.{_API[name]}:{name}")
    if not isinstance(value, type):
        value = startup.without_gis_variables()(value)
        value.__module__ = __name__  # So that pickle finds this function, and not the one inside it.
    globals()[name] = value
    return value
