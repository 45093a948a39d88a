"""The files that a run can be saved as."""

from popengine.outputs.export.grids import GridOptions, check_options, every_unit, exported_people
from popengine.outputs.export.kinds import exports, file_name
from popengine.outputs.export.notes import LABELS, labelled
from popengine.outputs.export.unit_tables import write_answer, write_exposure, write_places, write_zones
from popengine.outputs.spreadsheets import write_csv

__all__ = [
    "LABELS",
    "GridOptions",
    "check_options",
    "every_unit",
    "exported_people",
    "exports",
    "file_name",
    "labelled",
    "write_answer",
    "write_csv",
    "write_exposure",
    "write_places",
    "write_zones",
]
