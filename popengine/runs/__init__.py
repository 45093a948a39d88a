"""The run folder: writing it, opening it and its provenance."""
