"""The covariates of each cell, computed tile by tile and cached."""
