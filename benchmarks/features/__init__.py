"""The time that each feature takes on finished runs: in the dashboard, from Python and on the command line."""
