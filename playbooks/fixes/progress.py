"""Whether a fix's predicted effect shows."""

from collections.abc import Collection
from dataclasses import dataclass

from playbooks import wording
from playbooks.fixes.safety.evictions import shortfall
from playbooks.model import IN_SERVICE, Gone, Ref, Unread, World, fix, ids
from playbooks.model.fix import KedaResumed, ReplicasAtMost
from playbooks.model.steps import lines_of
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler
from playbooks.views.group.view import GroupView
from playbooks.views.workload.view import WorkloadView


@dataclass(frozen=True)
class Progress:
    is_done: bool
    observed: str


def progress(world: World, target: Ref, goal: fix.Goal, skipped: Collection[str] = ()) -> Progress:
    """Nothing is expected of the instances that were `skipped`."""
    if isinstance(goal, fix.AutoscalerRestarted):
        return _of_autoscaler(world, goal)
    if isinstance(goal, fix.NodesEmptied):
        return _of_nodes(world, goal)
    if isinstance(goal, fix.WorkloadGoal):
        return _of_workload(world, target, goal)
    try:
        return _of_group(GroupView.named(world, target.name), goal, skipped)
    except Gone as gone:
        return Progress(not gone.unread and isinstance(goal, fix.InstancesGone | fix.CapacityAtMost), str(gone))


def _of_group(view: GroupView, goal: fix.GroupGoal, skipped: Collection[str]) -> Progress:
    group = view.group
    size = f"{group.name} has {group.capacity} for a desired capacity of {group.desired_capacity}"
    if isinstance(goal, fix.CapacityAtMost):
        leaving = sum(member.lifecycle_state.startswith("Terminating") for member in group.instances)
        return Progress(group.capacity <= goal.capacity, size + (f", and {leaving} shutting down" if leaving else ""))
    if isinstance(goal, fix.SettingsShow):
        settings = view.settings(*(change.path[0] for change in goal.changes))
        is_shown = settings is not None and all(change.shows_in(settings) for change in goal.changes)
        missing = "can't be read for" if settings is None else "doesn't show, or has lost,"
        verb = "shows" if is_shown else missing
        return Progress(is_shown, f"{group.name} {verb} {'; '.join(lines_of(goal.changes))}")
    names = [name for name in goal.instances if name not in skipped]
    states = {name: member.lifecycle_state if (member := group.member(name)) else "gone" for name in names}
    wanted = (IN_SERVICE,) if isinstance(goal, fix.InstancesInService) else ("gone", "Terminated")
    if behind := [f"{name} is {state}" for name, state in states.items() if state not in wanted]:
        return Progress(False, wording.names(behind))
    seen = f"{wording.names(names)} {'is' if len(names) == 1 else 'are'} {wanted[0]}"
    if isinstance(goal, fix.InstancesInService) or goal.others is None:
        return Progress(True, f"{seen}; {size}")
    if new := [name for name in ids(group.instances) if name not in (*goal.others, *goal.instances)]:
        return Progress(False, f"{seen}, but {wording.names(new)} launched")
    return Progress(True, f"{seen}, with no replacement; {size}")


def _of_nodes(world: World, goal: fix.NodesEmptied) -> Progress:
    for node in goal.nodes:
        pods = world.pods_on(node)
        if isinstance(pods, Unread):
            return Progress(False, f"the pods on {node} can't be read")
        if left := [pod.path for pod in pods if pod.is_work]:
            return Progress(False, f"{node} still runs {wording.names(left)}")
    if short := next(filter(None, (shortfall(world, owner) for owner in goal.owners)), ""):
        return Progress(False, short)
    return Progress(
        True, f"{wording.names(goal.nodes)} {'is' if len(goal.nodes) == 1 else 'are'} empty but for DaemonSets"
    )


def _of_autoscaler(world: World, goal: fix.AutoscalerRestarted) -> Progress:
    autoscaler = find_autoscaler(world)
    deployment = autoscaler.deployment if isinstance(autoscaler, Autoscaler) else None
    if not isinstance(autoscaler, Autoscaler) or deployment is None or deployment.status is None:
        return Progress(False, "Cluster Autoscaler can't be read")
    values, status = autoscaler.flags.all(goal.flag), deployment.status
    flag = f"without --{goal.flag}" if goal.value is None else f"with --{goal.flag}={goal.value}"
    if values if goal.value is None else goal.value not in values:
        return Progress(False, f"something has changed --{goal.flag} back")
    is_rolled = status.observed_generation == deployment.metadata.generation and not deployment.is_mid_rollout
    is_done = is_rolled and 0 < status.ready_replicas == status.replicas == status.updated_replicas
    return Progress(is_done, f"Cluster Autoscaler {'runs' if is_done else 'is not yet running'} {flag}")


def _of_workload(world: World, target: Ref, goal: fix.WorkloadGoal) -> Progress:
    try:
        workload_view = WorkloadView(world, target)
    except Gone as gone:
        return Progress(False, str(gone))
    name = f"{target.namespace}/{workload_view.workload_ref.name}"
    if isinstance(goal, KedaResumed):
        owner = workload_view.scaled_object
        resumed = bool(
            owner and workload_view.hpa and not owner.pauses and not owner.status.condition("Paused").is_true
        )
        return Progress(resumed, f"KEDA {'scales' if resumed else 'has not taken over'} {name} again")
    workload = workload_view.workload
    if workload is None or workload.spec.replicas is None:
        return Progress(False, f"{workload_view.workload_ref} can't be read")
    asked, running = workload.spec.replicas, workload.running or 0
    is_done = (
        max(asked, running) <= goal.replicas
        if isinstance(goal, ReplicasAtMost)
        else min(asked, running) >= goal.replicas
    )
    pods = "" if running == asked else f", with {wording.plural(running, 'pod')}"
    return Progress(is_done, f"{name} is at {wording.replicas(asked)}{pods}")
