"""Open layers and reference grids, fetched for a region when the planner asks."""
