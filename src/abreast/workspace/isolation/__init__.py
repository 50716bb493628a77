"""Making each side run its own code."""
