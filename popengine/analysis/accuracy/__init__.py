"""A run's estimates against counts that it has not seen."""
