"""The default method: a stack whose members learn on cells and are fitted to the totals of census units."""

from popengine.methods.cells.stack import CellStack

__all__ = ["CellStack"]
