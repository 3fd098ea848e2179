from collections.abc import Iterator
from datetime import timedelta

from playbooks import wording
from playbooks.fixes.kinds.workload_set_grace_period import SetGracePeriod
from playbooks.model import Node, Pod
from playbooks.rules import Found, Rank, Role, demotes, rule, scopes
from playbooks.views.workload.activity import still_working
from playbooks.views.workload.view import WorkloadView

CLEAN_UP = timedelta(minutes=1)  # a kubelet needs a moment after the deadline
LONG_GRACE = 300
SHORTER_GRACE = 60
MOST_NODES_READ = 5


@rule(
    "workload.pods-terminating",
    applies_to=scopes.WORKLOAD,
    rank=Rank.UNDER_WAY + 2,
    supersedes=[demotes("workload.no-autoscaler")],
)
def pods_terminating(view: WorkloadView) -> Iterator[Found]:
    """Deleted pods linger. They are within their grace period, or past it because of a finalizer or a lost node."""
    now = view.world.now
    deadlines = [(pod, due) for pod in view.own_pods if (due := pod.metadata.deletion_timestamp)]
    if overdue := [(pod, due) for pod, due in deadlines if now > due + CLEAN_UP]:
        pods = [pod for pod, _ in overdue]
        facts = {
            "pods": [pod.name for pod in pods],
            "due": min(due for _, due in overdue),
            "finalizers": sorted({finalizer for pod in pods for finalizer in pod.metadata.finalizers}),
            **_nodes(view, pods),
        }
        look = wording.kubectl("describe", view.world.ref(pods[0]))
        yield Found(Role.HOLDS, facts, commands=[look])
    if in_grace := [(pod, due) for pod, due in deadlines if now <= due + CLEAN_UP]:
        pods = [pod for pod, _ in in_grace]
        grace = max(pod.metadata.deletion_grace_period_seconds or 0 for pod in pods)
        is_busy = still_working(view, pods) if grace > LONG_GRACE else {}
        facts = {
            "pods": [pod.name for pod in pods],
            "grace": grace,
            "busy": [name for name in is_busy if is_busy[name]],
        }
        template = view.workload.spec.template if view.workload else None
        is_long = template is not None and template.spec.grace_seconds > LONG_GRACE
        lingered = grace - min(due - now for _, due in in_grace).total_seconds()
        # Only pods seen to sit idle for longer than the shorter period show that it would do.
        is_wasted = len(is_busy) == len(pods) and not facts["busy"] and lingered > SHORTER_GRACE
        edits = [SetGracePeriod(SHORTER_GRACE)] if is_long and is_wasted else []
        yield Found(Role.WAITS, facts, edits=edits, ends_at=max(due for _, due in in_grace))


def _nodes(view: WorkloadView, pods: list[Pod]) -> dict[str, list[str]]:
    names = sorted({pod.spec.node_name for pod in pods if pod.spec.node_name})
    nodes = {name: view.world.node(name) for name in names[:MOST_NODES_READ]}
    lost = [
        name
        for name, node in nodes.items()
        if node is None or (isinstance(node, Node) and not node.status.condition("Ready").is_true)
    ]
    return {"nodes": names, "lost_nodes": lost}
