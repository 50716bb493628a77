"""`abreast check`: judging results that were measured earlier."""
