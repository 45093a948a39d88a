"""How far to trust a grid, and what drives it."""
