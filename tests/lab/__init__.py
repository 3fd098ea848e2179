"""The real control plane, real Redis and a Slack stand-in, all on loopback."""
