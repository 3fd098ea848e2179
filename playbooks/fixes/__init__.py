"""One builder for each kind of fix."""
