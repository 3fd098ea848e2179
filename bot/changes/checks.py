"""The fresh reads that come just before a write."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.changes import policy
from bot.changes.cap import over_cap
from bot.changes.desk import Desk
from bot.changes.rehearsal import NotRehearsed, rehearsed
from bot.errors import Problem, StoreDown, Unreachable
from bot.sources.connection import Cluster
from bot.store.records import Plan
from playbooks.fixes.build import build
from playbooks.fixes.group_calls import objection_to_call
from playbooks.fixes.safety.evictions import check_eviction
from playbooks.fixes.safety.instances import moved_on, objection
from playbooks.fixes.subjects import subjects_of
from playbooks.model.aws.machines import Console
from playbooks.model.fix import Fix, Refusal
from playbooks.model.steps import DeletePod, EvictPod, GroupCall, InstanceCall, Step, describe
from playbooks.model.unread import Gap, Gone, Unread
from playbooks.model.world import World
from playbooks.views.group.view import GroupView


@dataclass(frozen=True)
class Check:
    """True if the step must not be sent."""

    objection: str = ""
    moved_on: str = ""  # why the step is no longer needed
    may_pass: bool = False  # the objection may come from a read that failed for now
    retry_after: float | None = None

    def __bool__(self) -> bool:
        return bool(self.objection or self.moved_on)


def check_settings(desk: Desk, cluster: Cluster, plan: Plan) -> Check:
    """The settings in force may not be those under which the plan was approved."""
    approvals, approved_at = desk.approvals, plan.decided_at or plan.proposed_at

    def check(world: World) -> Check:
        lapse = policy.lapse_of_approval(approvals, plan, desk.directory)
        if not lapse and approvals.protected.groups and not plan.knows_groups:
            lapse = policy.protection_of(approvals, subjects_of(world, plan.fix, needs_groups=True))
        lapse = lapse or over_cap(approvals.removal_cap, desk.store, plan, approved_at)
        return Check(lapse and f"the present settings don't allow it. {lapse}")

    return _checked(cluster, check)


def check_plan(cluster: Cluster, fix: Fix, remaining: tuple[Step, ...]) -> Check:
    """Build the fix again: what is left to do must be exactly what was approved."""
    made = fix.steps[: -len(remaining)]
    if made and not any(isinstance(step, DeletePod) for step in remaining):
        # Those changed what the fix was built from. Other steps have checks or preconditions of their own.
        return _checked(cluster, lambda world: Check(_objection_to_calls(world, remaining)))

    def check(world: World) -> Check:
        fresh = build(world, fix.request)
        if difference := fresh.reason if isinstance(fresh, Refusal) else _difference(fix, fresh, remaining):
            return Check(difference)
        rehearsed(cluster, remaining)
        return Check()

    return _checked(cluster, check)


def check_step(cluster: Cluster, step: InstanceCall | EvictPod) -> Check:
    def check(world: World) -> Check:
        if isinstance(step, EvictPod):
            gone, against = check_eviction(world, step)
            return Check(against, gone)
        try:
            view = GroupView.named(world, step.group)
        except Gone as error:
            return Check(str(error)) if error.unread else Check(moved_on="its group is gone")
        if change := moved_on(view, step):
            return Check(moved_on=change)
        return Check(objection(view, step))

    return _checked(cluster, check)


def read_console(cluster: Cluster, instance_id: str) -> str | Check:
    found = cluster.world().account.console(instance_id)
    if isinstance(found, Unread):
        return Check(f"its console output can't be saved ({found.reason})", may_pass=_may_pass(found))
    return found.output if isinstance(found, Console) else ""


def _checked(cluster: Cluster, check: Callable[[World], Check]) -> Check:
    """On fresh reads. An objection that a failed read may have caused isn't final."""
    world = cluster.world()
    try:
        found = check(world)
    except StoreDown:
        raise
    except NotRehearsed as error:
        return Check(str(error), may_pass=True, retry_after=error.retry_after)
    except Unreachable as error:
        return Check(str(error), may_pass=True)
    except (Gone, Problem) as error:
        found = Check(str(error))
    return Check(found.objection, found.moved_on, may_pass=any(map(_may_pass, world.unread)))


def _may_pass(unread: Unread) -> bool:
    # An error from a metrics API is part of the state that the fix was judged on: the controller gets it too.
    is_of_metrics = unread.source.startswith("metric ") or "metrics.k8s.io" in unread.source
    return unread.gap is Gap.UNREACHABLE or (unread.gap is Gap.FAILED and not is_of_metrics)


def _difference(fix: Fix, fresh: Fix, remaining: tuple[Step, ...]) -> str:
    if added := [step for step in fresh.steps if isinstance(step, EvictPod) and step not in fix.steps]:
        return f"{added[0].ref} came to {added[0].node} after the card was posted"
    if all(isinstance(step, InstanceCall) for step in remaining):
        return ""
    for step in remaining:
        if step not in fresh.steps:
            now = next((each for each in fresh.steps if each.ref == step.ref), None)
            if now is None or now.uid != step.uid:
                return f"{step.ref} was replaced or removed after the card was posted"
            return f"{step.ref} changed after the card was posted; it would now take{';'.join(describe(now)[1:])}"
    return ""


def _objection_to_calls(world: World, remaining: tuple[Step, ...]) -> str:
    calls = (step for step in remaining if isinstance(step, GroupCall))
    return next(filter(None, (objection_to_call(GroupView.named(world, each.ref.name), each) for each in calls)), "")
