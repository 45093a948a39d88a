"""The layers and reference grids of a region, read and checked."""
