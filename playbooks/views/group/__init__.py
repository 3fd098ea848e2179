"""One Auto Scaling group, with its instances, policies, hooks and nodes."""
