"""Accelerators: finding, locking and monitoring them. Each vendor is one module."""
