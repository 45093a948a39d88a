"""Runs derived from another with no training: corrected by the planner, rescaled to newer totals, or a scenario."""

from popengine.adjustment.adjusting import adjust, write_adjusted
from popengine.adjustment.corrections import corrections_of, read_corrections, site_shapes
from popengine.adjustment.subunits import TooManyPeopleError
from popengine.adjustment.suggestions import suggest_checks

__all__ = [
    "TooManyPeopleError",
    "adjust",
    "corrections_of",
    "read_corrections",
    "site_shapes",
    "suggest_checks",
    "write_adjusted",
]
