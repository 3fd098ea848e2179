from collections.abc import Callable, Iterator
from typing import Any

from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.evidence.reassurance import Reassurance
from playbooks.views.evidence.unmodelled import of_group, of_node, of_pod, of_workload
from playbooks.views.group.view import GroupView
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.view import WorkloadView

_BY_VIEW: dict[type, Callable[[Any], Iterator[str]]] = {
    NodeView: of_node,
    PodView: of_pod,
    GroupView: of_group,
    WorkloadView: of_workload,
}


@rule(
    "autoscaler.unmodelled",
    applies_to=scopes.REASSURANCE,
    rank=Rank.CONTROLLER_STOPPED + 51,
    unless=any_finding(Role.HOLDS),
)
def unmodelled(answer: Reassurance[Any]) -> Iterator[Found]:
    """Something bears on the answer that scalewhy doesn't replay, such as a flag, a lifecycle state, a policy's value,
    a custom scheduler, a device claim or another cloud. The verdict is unknown, and the answer names it.
    """
    if things := [each for kind, find in _BY_VIEW.items() if isinstance(answer.view, kind) for each in find(answer)]:
        otherwise = next((each.headline for each in answer.found if each.role is not Role.NOTE), None)
        yield Found(Role.UNCLEAR, {"things": things, "otherwise": otherwise})
