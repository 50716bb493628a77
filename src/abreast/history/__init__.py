"""Stored runs: recording, querying and showing them, and finding a baseline among them."""
