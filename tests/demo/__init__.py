"""`make demo`: the real bot and a real control plane, with the terminal standing in for Slack."""
