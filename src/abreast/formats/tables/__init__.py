"""Tables and records, which a few lines of config describe."""
