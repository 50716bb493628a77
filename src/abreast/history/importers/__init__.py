"""Reading the histories of other tools."""
