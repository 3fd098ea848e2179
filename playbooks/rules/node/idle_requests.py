from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from playbooks.controllers.scheduler.fit import requests_of, size
from playbooks.model import Pod, kinds
from playbooks.rules import Found, Rank, Role, demotes, rule, scopes
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.karpenter.consolidation import is_stranded
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import top_owner

HARDLY_USED = 0.1
WARMING_UP = timedelta(minutes=10)


@rule(
    "node.idle-requests",
    applies_to=scopes.STAYING_NODE,
    rank=Rank.KEPT_BY_CONTROLLER + 4,
    supersedes=[demotes("node.utilization", "node.no-room", "karpenter.no-cheaper", of=Role.EXPLAINS)],
)
def idle_requests(view: NodeView) -> Iterator[Found]:
    """Its workloads' requests fill more than half of the node, and they use less than a tenth of each resource that
    does so. A pod counts as idle only after 10 minutes. GPU nodes aren't judged so, since no GPU usage is read.
    """
    sizes, pods = view.node.status.allocatable, [pod for pod in view.work if pod.is_live]
    requested = sum((requests_of(pod.spec) for pod in pods), Counter[str]())
    full = [
        name for name in ("cpu", "memory") if name in sizes and requested[name] > sizes[name].milli * DEFAULT_THRESHOLD
    ]
    if not full or view.node.gpus or not _is_kept_by_them(view):
        return
    asking = [pod for pod in pods if any(requests_of(pod.spec)[name] for name in full)]
    usages = {name: sum(_usage(view, pod, name) for pod in asking) for name in full}
    if any(usage >= requested[name] * HARDLY_USED for name, usage in usages.items()):
        return
    resource = max(full, key=lambda name: requested[name] / sizes[name].milli)
    by_owner = Counter[str]()
    for pod in asking:
        by_owner[_owner(view, pod)] += requests_of(pod.spec)[resource]
    facts = {
        "resource": resource,
        "percent": round(100 * requested[resource] / sizes[resource].milli),
        "requested": size(resource, requested[resource]),
        "used": size(resource, usages[resource]),
        "used_percent": 100 * (usages[resource]) / requested[resource],
        "workloads": [name for name, _ in by_owner.most_common()],
        "largest": [f"{name} ({size(resource, milli)})" for name, milli in by_owner.most_common(3)],
    }
    yield Found(Role.HOLDS, facts)


def _is_kept_by_them(view: NodeView) -> bool:
    """Karpenter has no threshold, so there the requests keep a node only if they fit nowhere else."""
    return is_stranded(view) if view.is_karpenters else view.is_needed


def _usage(view: NodeView, pod: Pod, resource: str) -> int:
    """A new or unmeasured pod is taken to use its whole request, and so is a placeholder of negative priority."""
    is_new = pod.running_since is not None and view.world.now - pod.running_since < WARMING_UP
    sample = None if is_new or pod.spec.priority < 0 else view.world.usage_of(pod)
    usage = sample.usage(resource) if sample else None
    return requests_of(pod.spec)[resource] if usage is None else usage


def _owner(view: NodeView, pod: Pod) -> str:
    owner = top_owner(pod, view.world.workloads_by_name(kinds.REPLICA_SET, pod.namespace))
    return f"{pod.namespace}/{owner.name}" if owner else pod.path
