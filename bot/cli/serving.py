"""`scalewhy serve`: which processes run, and the folder through which they share their metrics."""

import os
import tempfile
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NoReturn

from bot.environment import load_environment
from bot.errors import BadInput
from bot.settings import Settings


def _now() -> datetime:
    return datetime.now(UTC)


def serve_until_stopped(
    settings: Settings,
    worker_for: Sequence[str] = (),
    no_worker_for: Sequence[str] = (),
    clock: Callable[[], datetime] = _now,
) -> NoReturn:
    if worker_for and no_worker_for:
        raise BadInput("Give --worker-for or --no-worker-for, not both.")
    named = list(dict.fromkeys(settings.cluster(each).name for each in (*worker_for, *no_worker_for)))
    environment = load_environment(takes_requests=not worker_for)
    os.environ.pop("SLACK_CLIENT_ID", None)  # with it, Bolt would expect an OAuth installation
    os.environ.pop("SLACK_BOT_TOKEN", None)  # the client has it, and credential plugins needn't
    with tempfile.TemporaryDirectory(prefix="scalewhy-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # prometheus_client reads this as it is imported
        from bot.slack import front, worker
        from bot.slack.wiring import Setup

        setup = Setup(settings, environment, clock)
        if worker_for:
            worker.run_alone(setup, named)
        else:
            front.run(setup, [each.name for each in settings.clusters if each.name not in named])
    os._exit(0)  # without waiting for threads that wait for a cluster
