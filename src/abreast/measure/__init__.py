"""Building a side and running a benchmark on it."""
