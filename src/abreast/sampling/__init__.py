"""Choosing which benchmark to run next, and when to stop. Pure: the clock and the executors are passed in."""
