from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from playbooks.model.history import standing_promise
from playbooks.model.kinds import Ref
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.evidence.reassurance import Reassurance
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.view import WorkloadView

SLACK = timedelta(minutes=15)
# The waits that end in a smaller size. Others, such as pods that are stopping, may be a new wait at each look.
PROMISING = (
    "hpa.stabilizing",
    "hpa.rate-limited",
    "keda.cooldown",
    "keda.active",
    "node.unneeded-timer",
    "karpenter.timer",
    "karpenter.budget",
    "asg.cooldown",
    "asg.scheduled",
)


@rule(
    "autoscaler.overdue",
    applies_to=scopes.REASSURANCE,
    rank=Rank.CONTROLLER_STOPPED + 52,
    unless=any_finding(Role.HOLDS),
)
def overdue(answer: Reassurance[Any]) -> Iterator[Found]:
    """An earlier answer gave a time at which the wait would end. Every look since has found the same wait at the same
    size, and that time passed more than 15 minutes ago.
    """
    view = answer.view
    if not answer.waits or not isinstance(view, WorkloadView | NodeView | GroupView):
        return
    ref, size = _subject(view)
    last, now = next(reversed(view.world.history(ref)), None), view.world.now
    promise = standing_promise(last, size, [each.code for each in answer.waits], now)
    if promise and now > promise.by + SLACK:
        yield Found(Role.HOLDS, {"by": promise.by, "made_at": promise.made_at, "wait": answer.waits[0].summary})


def _subject(view: WorkloadView | NodeView | GroupView) -> tuple[Ref, int | None]:
    if isinstance(view, WorkloadView):
        return view.scaler_ref, view.replicas
    return view.ref, len(view.group.instances) if isinstance(view, GroupView) else None
