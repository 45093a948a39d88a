"""The snapped equal-area grid, its tiles, and how shapes cover its cells."""

# ruff: noqa: F401
from popengine.grid.projection import gauss_kruger, grid_crs
