"""One workload, what scales it, and what the HPA controller sees."""
