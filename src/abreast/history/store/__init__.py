"""The files of a history, on a git branch or in a folder."""
