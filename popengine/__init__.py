"""Spread a census over a grid, and see how far to trust the result."""
