"""One module for each harness whose results describe themselves."""
