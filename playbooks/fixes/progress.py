"""Whether a fix's predicted effect shows."""

from dataclasses import dataclass

from playbooks import wording
from playbooks.model.fix import Goal, KedaResumed, ReplicasAtMost
from playbooks.model.kinds import Ref
from playbooks.model.world import World
from playbooks.situation.chain import TargetGone
from playbooks.situation.situation import Situation


@dataclass(frozen=True)
class Progress:
    is_done: bool
    observed: str


def progress(world: World, target: Ref, goal: Goal) -> Progress:
    try:
        situation = Situation(world, target)
    except TargetGone as gone:
        return Progress(False, str(gone))
    name = f"{target.namespace}/{situation.workload_ref.name}"
    if isinstance(goal, KedaResumed):
        owner = situation.scaled_object
        resumed = bool(owner and situation.hpa and not owner.pauses and not owner.status.condition("Paused").is_true)
        return Progress(resumed, f"KEDA {'scales' if resumed else 'has not taken over'} {name} again")
    workload = situation.workload
    if workload is None or workload.spec.replicas is None:
        return Progress(False, f"{situation.workload_ref} can't be read")
    asked, running = workload.spec.replicas, workload.running or 0
    is_done = (
        max(asked, running) <= goal.replicas
        if isinstance(goal, ReplicasAtMost)
        else min(asked, running) >= goal.replicas
    )
    pods = "" if running == asked else f", with {wording.plural(running, 'pod')}"
    return Progress(is_done, f"{name} is at {wording.replicas(asked)}{pods}")
