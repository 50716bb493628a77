"""abreast.toml: its keys, and reading it."""
