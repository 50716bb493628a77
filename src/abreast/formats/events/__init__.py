"""Logs of begin and end events."""
