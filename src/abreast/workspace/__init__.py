"""The sides of a comparison: their revisions, checkouts, builds and environments."""
