"""Running all sides at once on one core."""
