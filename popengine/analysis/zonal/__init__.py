"""Zonal statistics: the people in areas and hazard classes."""
