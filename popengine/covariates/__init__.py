"""The covariates of each cell, measured tile by tile."""
