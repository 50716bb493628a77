"""Home-made output, which a few lines of config describe."""
