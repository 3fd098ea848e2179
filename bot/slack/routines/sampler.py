"""Samples what was asked about lately, so that the next answer has a past."""

from contextlib import suppress
from datetime import timedelta

from bot.commands.targets import Target
from bot.errors import Problem
from bot.slack.audience import Audience
from bot.slack.looking import look_at
from bot.slack.services import Services

SAMPLE_EVERY = timedelta(minutes=1)
SAMPLE_NODES_EVERY = timedelta(minutes=10)  # a look at a node or a group may list every pod in the cluster
_NOBODY = Audience([], sees_boot_logs=False, why_private="")


def tend(services: Services, cluster: str) -> None:
    store = services.store
    for target, asked_at in store.history.recently_asked(cluster, services.clock()).items():
        now, pause = services.clock(), SAMPLE_EVERY if target.namespace else SAMPLE_NODES_EVERY
        if now - asked_at >= pause and store.routines.take(cluster, f"sample:{target}", now, now + pause):
            with suppress(Problem):  # it leaves a gap in the history, from which nothing is concluded
                look_at(services, services.clusters[cluster], Target.of(target), _NOBODY)
