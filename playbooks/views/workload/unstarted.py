"""A workload's pods that aren't running, and that the coming scale-in won't remove."""

from collections.abc import Sequence
from typing import NamedTuple

from playbooks.model import Pod
from playbooks.model.report import Finding
from playbooks.views.workload.removal_order import coming_counts
from playbooks.views.workload.view import WorkloadView


class UnstartedPods(NamedTuple):
    view: WorkloadView
    pods: Sequence[Pod]
    causes: Sequence[Finding]  # of a few of those pods


def unstarted_pods(view: WorkloadView) -> list[Pod]:
    """The oldest first. A scale-in takes such pods before any that runs."""
    live = [pod for pod in view.own_pods if pod.is_live]
    unstarted = [pod for pod in live if pod.is_unstarted(view.world.now)]
    if not unstarted or view.replicas is None:
        return []
    if min([view.replicas, *coming_counts(view)]) <= len(live) - len(unstarted):
        return []
    return sorted(unstarted, key=lambda pod: (pod.metadata.creation_timestamp or view.world.now, pod.name))
