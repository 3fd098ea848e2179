"""One node, its pods, and where they could go."""
