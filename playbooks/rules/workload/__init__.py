"""Rules about the workload and its pods."""
