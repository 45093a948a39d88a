"""File formats: archives, tables, vectors, rasters and their coordinate systems."""
