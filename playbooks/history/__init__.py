"""What held a target in the past, and for how long."""
