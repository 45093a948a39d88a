"""The files that a run can be saved as."""

from popengine.outputs.export.formats import exports
from popengine.outputs.export.grids import GridOptions, check_options, every_unit
from popengine.outputs.export.notes import LABELS, facts, labelled
from popengine.outputs.export.unit_tables import write_exposure
from popengine.outputs.sheets import write_csv

__all__ = [
    "LABELS",
    "GridOptions",
    "check_options",
    "every_unit",
    "exports",
    "facts",
    "labelled",
    "write_csv",
    "write_exposure",
]
