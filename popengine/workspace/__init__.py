"""The dashboard's folder of regions, runs and jobs."""
