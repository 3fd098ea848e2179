"""Samples what was asked about lately, so that the next answer has a past."""

from contextlib import suppress
from datetime import timedelta

from bot.commands.targets import Target
from bot.errors import Problem
from bot.slack.audience import Audience
from bot.slack.looking import look_at
from bot.slack.services import Services

SAMPLE_EVERY = timedelta(minutes=1)
_NOBODY = Audience([], sees_boot_logs=False, why_private="")


def tend(services: Services, cluster: str) -> None:
    store = services.store
    for target, asked_at in store.history.recently_asked(cluster, services.clock()).items():
        now = services.clock()
        if now - asked_at >= SAMPLE_EVERY and store.routines.take(cluster, f"sample:{target}", now, now + SAMPLE_EVERY):
            with suppress(Problem):  # it leaves a gap in the history, from which nothing is concluded
                look_at(services, services.clusters[cluster], Target.of(target), _NOBODY)
