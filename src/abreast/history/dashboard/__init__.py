"""The dashboard: a folder of static files, made from timelines alone."""
