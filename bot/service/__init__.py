"""What runs in `serve` and isn't Slack's: queues, threads, probes, metrics and logs."""
