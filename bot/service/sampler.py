"""Samples what was asked about lately, so that the next answer has a past."""

from contextlib import suppress
from datetime import timedelta

from bot.commands.targets import Target
from bot.errors import Problem
from bot.service.audience import Audience
from bot.service.looking import look_at
from bot.service.runtime import Runtime

SAMPLE_EVERY = timedelta(minutes=1)
SAMPLE_NODES_EVERY = timedelta(minutes=10)  # a look at a node or a group may list every pod in the cluster
_NOBODY = Audience([], sees_boot_logs=False, why_private="")


def tend(runtime: Runtime, cluster: str) -> None:
    store = runtime.store
    for target, asked_at in store.history.recently_asked(cluster, runtime.clock()).items():
        now, pause = runtime.clock(), SAMPLE_EVERY if target.namespace else SAMPLE_NODES_EVERY
        if now - asked_at >= pause and store.routines.take(cluster, f"sample:{target}", now, now + pause):
            with suppress(Problem):  # it leaves a gap in the history, from which nothing is concluded
                look_at(runtime, runtime.clusters[cluster], Target.of(target), _NOBODY)
