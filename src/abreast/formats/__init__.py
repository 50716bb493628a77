"""From a benchmark's output to series."""
