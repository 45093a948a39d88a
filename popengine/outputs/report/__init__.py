"""The accuracy report. Its content is described once, as blocks, and the Accuracy page shows the same ones."""

from popengine.outputs.report.formats import write_report

__all__ = ["write_report"]
