"""The simple methods that every run is scored against."""
