"""The four ways to estimate a change: paired, unpaired, history and limits."""
