"""Sending a report to people. It runs no project code."""
