"""What drives the estimate of a run, a unit or a cell."""
