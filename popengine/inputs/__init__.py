"""Census tables, boundaries, their join, and layer files, checked once as they enter."""
