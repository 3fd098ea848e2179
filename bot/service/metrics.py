"""What /metrics serves. Dashboards depend on these names and labels."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("scalewhy_requests", "Commands and clicks, by how they ended.", ["cluster", "kind", "outcome"])
SECONDS = Histogram(
    "scalewhy_request_seconds",
    "From queueing a request to its reply.",
    ["cluster", "kind"],
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
OPEN = Gauge("scalewhy_open_requests", "Requests that wait or run.", ["cluster", "kind"])
FAILED_READS = Counter("scalewhy_failed_reads", "Reads that an answer had to do without.", ["cluster", "reason"])
PLANS = Counter("scalewhy_plans", "Changes of a plan's state that were announced.", ["cluster", "state"])
DIGESTS = Counter("scalewhy_digests", "Scheduled digests.", ["cluster", "outcome"])
ROUTINE_FAILURES = Counter(
    "scalewhy_routine_failures", "Rounds of digests, watches or samples that failed.", ["cluster"]
)
SLACK_CONNECTED = Gauge("scalewhy_slack_connected", "Whether Slack takes the bot token, and any socket is open.")
REDIS_UP = Gauge("scalewhy_redis_up", "Whether Redis took a write at its last check.")
