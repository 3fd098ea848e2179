import math
from collections.abc import Iterator
from datetime import timedelta

from playbooks import wording
from playbooks.controllers.hpa.descent import longest_period
from playbooks.model.meta import Condition
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.pace import SLACK, Pace, pace_of
from playbooks.views.workload.view import WorkloadView


@rule("hpa.disagrees", applies_to=scopes.HPA_SCALE_DOWN, rank=Rank.KEPT_BY_CONTROLLER + 5)
def disagrees(view: WorkloadView) -> Iterator[Found]:
    """Our replay asks for fewer replicas, and the controller neither acts nor gives a reason that holds."""
    pace = pace_of(view)
    found = disagreement(pace) if pace else None
    if pace is None or found is None:
        return
    problem, condition = found
    lacks_pods = view.selector is None or any(
        gauge.is_estimate and gauge.metric.is_per_pod for gauge in pace.next_pass.gauges
    )
    highest = max(proposal.ratio for proposal in pace.next_pass.proposals)
    facts = {
        "problem": problem,
        "asks_for": pace.wanted,
        "reason": condition.reason,
        "message": condition.message,
        "last_rescale": pace.hpa.status.last_scale_time,
        "lacks_pods": lacks_pods,
        "explaining_tolerance": math.ceil(round(100 - 100 * highest, 6)) / 100 if highest >= 0.7 else None,
    }
    role = Role.UNCLEAR if problem == "blind" or (problem == "keeps" and lacks_pods) else Role.HOLDS
    commands = [wording.kubectl("describe", view.world.ref(pace.hpa))]
    yield Found(role, facts, commands=commands)


def disagreement(pace: Pace) -> tuple[str, Condition] | None:
    status, world = pace.hpa.status, pace.view.world
    able, active, limited = (status.condition(name) for name in ("AbleToScale", "ScalingActive", "ScalingLimited"))
    created = pace.hpa.metadata.creation_timestamp
    is_settled = created is not None and world.now - created > timedelta(seconds=SLACK)
    if able.is_false:
        return "cannot-write", able
    if not status.conditions:
        return ("silent", able) if is_settled and not world.is_partial else None
    if active.is_false and active.reason != "ScalingDisabled":
        return "blind", active
    if not pace.controller_saw_it:
        return None  # the load fell, or the count changed, after its last pass
    if pace.is_limited:
        is_overdue = is_settled and pace.next_pass.since_rescale > longest_period(pace.next_pass.scale_down) + SLACK
        return ("limited", limited) if is_overdue else None
    return ("keeps", able) if able.reason == "ReadyForNewScale" else None
