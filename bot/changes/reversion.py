"""Whether what a plan wrote has gone back to its old value."""

import logging
from datetime import timedelta

from bot.changes.applying import AWS_LAG
from bot.errors import Problem, Unreachable
from bot.sources.cluster.writer import took_effect
from bot.sources.connection import Cluster
from bot.store.records import Plan, State, applied
from bot.store.store import Store
from playbooks.fixes import settling
from playbooks.model.steps import GroupCall, Patch

log = logging.getLogger(__name__)
WATCHED_FOR = timedelta(minutes=10)  # Argo CD syncs every three
LOOK_EVERY = timedelta(seconds=30)
SHOWS_AFTER = timedelta(minutes=5)  # EKS takes its time over an update


def settings_made(plan: Plan) -> list[Patch | GroupCall]:
    return [step for step in applied(plan.fix.steps, plan.journal) if isinstance(step, Patch | GroupCall)]


def reverted(cluster: Cluster, store: Store, plan: Plan, age: timedelta) -> str:
    """What has. Empty also where that can't be told, or it is no news because a later plan did it."""
    back = next((step for step in settings_made(plan) if _is_back(cluster, plan, step, age)), None)
    if back is None:
        return ""
    if store.later_writes(plan, back.ref):
        return f"A later approval gave {back.ref} its old value again." if plan.state is State.WATCHING else ""
    return f"{back.ref} has its old value again. {plan.fix.reverted_by}".strip()


def _is_back(cluster: Cluster, plan: Plan, step: Patch | GroupCall, age: timedelta) -> bool:
    try:
        return (
            took_effect(cluster.api, step) if isinstance(step, Patch) else _shows(cluster, plan, step, age)
        ) is False
    except Problem as problem:
        log.warning("plan %s: can't tell whether its change was reverted: %s", plan.id, problem)
        return False


def _shows(cluster: Cluster, plan: Plan, step: GroupCall, age: timedelta) -> bool | None:
    if age < (SHOWS_AFTER if step.operation == "UpdateNodegroupConfig" else AWS_LAG):
        return None
    world = cluster.world()
    shows = settling.took_effect(world, step, plan.changed_at)
    if shows is None and world.unread:
        raise Unreachable(f"{step.ref} can't be read: {world.unread[0].reason}")
    return shows
