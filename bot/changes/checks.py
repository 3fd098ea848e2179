"""The fresh reads that come just before a write."""

from dataclasses import dataclass

from bot.changes.rehearsal import rehearsed
from bot.errors import Problem
from bot.sources.connection import Cluster
from playbooks.fixes.build import build
from playbooks.fixes.eviction_safety import check_eviction
from playbooks.fixes.group_calls import objection_to_call
from playbooks.fixes.instance_safety import moved_on, objection
from playbooks.fleet.view import GroupView
from playbooks.model.aws.machines import Console
from playbooks.model.fix import Fix, Refusal
from playbooks.model.steps import DeletePod, EvictPod, GroupCall, InstanceCall, Step, describe
from playbooks.model.unread import Gone, Unread


@dataclass(frozen=True)
class Check:
    objection: str = ""
    moved_on: str = ""


def objection_to_plan(cluster: Cluster, fix: Fix, remaining: tuple[Step, ...]) -> str:
    """Build the fix again: what is left to do must be exactly what was approved."""
    is_of_instances = all(isinstance(step, InstanceCall) for step in remaining)
    made = fix.steps[: -len(remaining)]
    if made and not any(isinstance(step, DeletePod) for step in remaining):
        # Those changed what the fix was built from. Other steps have checks or preconditions of their own.
        return next(filter(None, (_objection_to_call(cluster, s) for s in remaining if isinstance(s, GroupCall))), "")
    try:
        fresh = build(cluster.world(), fix.request)
    except Problem as problem:
        return str(problem)
    if isinstance(fresh, Refusal):
        return fresh.reason
    if added := [step for step in fresh.steps if isinstance(step, EvictPod) and step not in fix.steps]:
        return f"{added[0].ref} came to {added[0].node} after the card was posted"
    for step in () if is_of_instances else remaining:
        if step not in fresh.steps:
            now = next((each for each in fresh.steps if each.ref == step.ref), None)
            if now is None or now.uid != step.uid:
                return f"{step.ref} was replaced or removed after the card was posted"
            return f"{step.ref} changed after the card was posted; it would now take{';'.join(describe(now)[1:])}"
    try:
        rehearsed(cluster, remaining)
    except Problem as problem:
        return str(problem)
    return ""


def _objection_to_call(cluster: Cluster, step: GroupCall) -> str:
    try:
        return objection_to_call(GroupView.named(cluster.world(), step.ref.name), step)
    except (Gone, Problem) as problem:
        return str(problem)


def check_step(cluster: Cluster, step: InstanceCall | EvictPod) -> Check:
    try:
        if isinstance(step, EvictPod):
            gone, against = check_eviction(cluster.world(), step)
            return Check(against, gone)
        view = GroupView.named(cluster.world(), step.group)
        if change := moved_on(view, step):
            return Check(moved_on=change)
        return Check(objection(view, step))
    except Gone as gone:
        return Check(str(gone)) if gone.unread else Check(moved_on="its group is gone")
    except Problem as problem:
        return Check(str(problem))


def read_console(cluster: Cluster, instance_id: str) -> str | Unread:
    found = cluster.world().account.console(instance_id)
    return found.output if isinstance(found, Console) else found or ""
