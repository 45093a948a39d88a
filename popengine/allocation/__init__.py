"""From the model's weights to people in cells and buildings."""

from popengine.allocation.dasymetric import AREA, LAND, MODEL, Allocation, Pieces, allocate, choose_basis, rake

__all__ = ["AREA", "LAND", "MODEL", "Allocation", "Pieces", "allocate", "choose_basis", "rake"]
