"""Questions and their answers, for Slack and the terminal alike."""
