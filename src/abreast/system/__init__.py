"""The one way to start a process, and the one way to call git."""
