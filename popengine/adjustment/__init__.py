"""Runs derived from another with no training: corrected by the planner, rescaled to newer totals, or a scenario."""

from popengine.adjustment.adjusting import adjust, amend, unseen, write_adjusted
from popengine.adjustment.field_checks import suggest_checks
from popengine.adjustment.newer_totals import UnplacedRowsError, newer_populations
from popengine.adjustment.site_files import corrections_of, read_corrections, site_shapes
from popengine.adjustment.subunits import TooManyPeopleError
from popengine.region.corrections import CORRECTION_KINDS, Correction, CorrectionKind

__all__ = [
    "CORRECTION_KINDS",
    "Correction",
    "CorrectionKind",
    "TooManyPeopleError",
    "UnplacedRowsError",
    "adjust",
    "amend",
    "corrections_of",
    "newer_populations",
    "read_corrections",
    "site_shapes",
    "suggest_checks",
    "unseen",
    "write_adjusted",
]
