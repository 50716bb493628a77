"""The steps of a workflow: start, measure, finish and tidy."""
