"""One workload, what scales it and what the controller sees, gathered from a World."""
