"""Census tables, their boundaries, and the join between them."""
