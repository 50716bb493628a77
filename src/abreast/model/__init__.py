"""Units, series, runs and reports: plain data."""
