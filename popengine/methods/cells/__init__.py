"""The default method: direct evidence of homes, corrected by what the totals of census units can teach."""

from popengine.methods.cells.method import CellStack

__all__ = ["CellStack"]
