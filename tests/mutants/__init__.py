"""`make mutants`: switches each safety check off in turn, and reports those that no test misses."""
