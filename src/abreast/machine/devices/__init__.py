"""Accelerators: finding, locking and watching them. Each vendor is one module."""
