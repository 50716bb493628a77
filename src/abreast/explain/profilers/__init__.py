"""Running profilers, and reading their files."""
