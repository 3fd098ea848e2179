"""When the pods that would stop a drain are killed all the same."""

from datetime import datetime, timedelta
from typing import Any

from playbooks.controllers.karpenter.pods import is_awaited
from playbooks.views.karpenter.node import KarpenterNode


def kill_facts(node: KarpenterNode, drain_starts: datetime) -> dict[str, Any]:
    """Karpenter deletes each pod early enough for that pod's own grace period to end with the node's."""
    pods, grace = [pod for pod in node.blocking_pods if is_awaited(pod, node.world.now)], node.grace_period
    end = node.forced_end or (drain_starts + grace if grace is not None else None)
    outlasted = [pod for pod, until in node.opt_outs if until and end and until < end]
    pods = [pod for pod in pods if pod not in outlasted]  # those are evicted in the usual way
    longest = timedelta(seconds=max((pod.spec.grace_seconds for pod in pods), default=0))
    return {
        "blocking": [pod.path for pod in pods],
        "grace": None if grace is None else grace.total_seconds(),
        "killed_at": max(drain_starts, end - longest) if pods and end else None,
        "forced_end": end if pods else None,
    }
