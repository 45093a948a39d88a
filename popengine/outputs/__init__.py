"""What leaves a run: maps, exports and the report."""
