"""Which changes would free which nodes, and what that is worth."""
