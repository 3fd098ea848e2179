import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.rules.declaration import Rule
from playbooks.rules.node import no_room, pdb, pod_blockers, scale_down_disabled
from playbooks.views.evidence import of_groups, of_nodes, of_pods, of_workloads
from playbooks.views.evidence.reassurance import Objection, Reassurance
from playbooks.views.group.view import GroupView
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.view import WorkloadView

# Where Cluster Autoscaler's words name a cause that has a code, the finding has that code.
_KNOWN_CAUSES: dict[str, Rule[Any]] = {
    "not safe to evict present": pod_blockers.not_evictable,
    "is not replicated": pod_blockers.no_controller,
    "kube-system pod present": pod_blockers.system_pod,
    "pod with local storage present": pod_blockers.local_storage,
    "not enough pod disruption budget": pdb.pdb,
    "can reschedule only|failed to find place for": no_room.no_room,
    "marked as no scale down|scale down disabled annotation": scale_down_disabled.scale_down_disabled,
}


@rule(
    "autoscaler.refuses",
    applies_to=scopes.REASSURANCE,
    rank=Rank.CONTROLLER_STOPPED + 50,
    unless=any_finding(Role.HOLDS),
)
def refuses(answer: Reassurance[Any]) -> Iterator[Found]:
    """The replay finds nothing in the way, but the controller has lately refused or kept failing, in an event, a
    condition, an activity or its log. Its word counts, and the answer quotes it.
    """
    if objection := next(_objections(answer), None):
        wants = answer.view.wants if isinstance(answer.view, WorkloadView) else None
        yield Found(Role.HOLDS, objection._asdict(), wants=wants)


def _in_known_words(words: str, answer: Reassurance[Any]) -> Iterator[Found]:
    objections = of_nodes.objections(answer) if isinstance(answer.view, NodeView) else ()
    return (Found(Role.HOLDS, each._asdict()) for each in objections if re.search(words, each.said))


for _words, _cause in _KNOWN_CAUSES.items():
    _cause.also(scopes.REASSURANCE, template=refuses.template)(partial(_in_known_words, _words))


def _objections(answer: Reassurance[Any]) -> Iterator[Objection]:
    match answer.view:
        case NodeView():
            yield from of_nodes.objections(answer)
        case PodView():
            yield from of_pods.objections(answer)
        case WorkloadView():
            yield from of_workloads.objections(answer)
        case GroupView():
            yield from of_groups.objections(answer)
