"""The default method: a MAP estimate whose 95% band holds the truth 95% of the time."""
