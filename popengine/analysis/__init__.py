"""What is asked of a finished run."""

SPEED_M_PER_MIN = 80.0
"""Of a walk, unless it is set. It stands here so that `--help` can show it without loading the engine."""
