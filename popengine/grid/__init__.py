"""The snapped equal-area grid, its tiles, and how shapes cover its cells."""
