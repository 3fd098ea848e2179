"""What is wrong and what would mend it, as pure functions. Only `playbooks.api` is public."""
