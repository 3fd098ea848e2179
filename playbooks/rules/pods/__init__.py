"""Which pods a scale-in takes, and what that leaves."""
