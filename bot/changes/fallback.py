"""Lifting the cordons of a drain that failed or stalled."""

from contextlib import suppress
from datetime import datetime, timedelta

from bot.errors import Problem
from bot.sources.cluster import writer
from bot.sources.connection import Cluster
from bot.sources.writes import WriteInDoubt, WriteRefused
from bot.store.records import Plan
from playbooks.model.steps import Patch

PATIENCE = timedelta(minutes=10)  # the outage that stalled the drain may last a while


def fall_back(cluster: Cluster, plan: Plan, now: datetime) -> str | None:
    """What became of each node. None: try again. Its precondition makes a repeated uncordon harmless."""
    results = {step.ref.name: _take_back(cluster, step) for step in plan.fallback_due}
    if not all(results.values()) and plan.gave_up_at and now < plan.gave_up_at + PATIENCE:
        return None
    told = {True: "is uncordoned.", False: "may still be cordoned: check it by hand."}
    return " ".join(f"{name} {told[is_back]}" for name, is_back in results.items())


def _take_back(cluster: Cluster, step: Patch) -> bool:
    try:
        if writer.took_effect(cluster.api, step) is False:
            with suppress(WriteRefused, WriteInDoubt):
                writer.send(cluster.api, step)
        return bool(writer.took_effect(cluster.api, step))
    except Problem:
        return False
