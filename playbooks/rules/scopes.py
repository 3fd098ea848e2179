"""What a rule can apply to. Each scope gives its rules one kind of view; join scopes with `|`."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from playbooks.views.evidence.reassurance import Reassurance
from playbooks.views.group.view import GroupView, Instances
from playbooks.views.karpenter.launches import ClaimView, PoolView
from playbooks.views.launch.pod import GroupForPod, PodView
from playbooks.views.launch.view import LaunchView
from playbooks.views.manifest import Manifest
from playbooks.views.node.view import NodeView
from playbooks.views.workload.left_behind import LeftBehind
from playbooks.views.workload.metric import MeasuredMetric
from playbooks.views.workload.placement import PodPlacement
from playbooks.views.workload.unstarted import UnstartedPods
from playbooks.views.workload.view import WorkloadView

V = TypeVar("V")
W = TypeVar("W")


@dataclass(frozen=True)
class Scope(Generic[V]):
    names: frozenset[str]

    def __or__(self, other: "Scope[W]") -> "Scope[V | W]":
        return Scope(self.names | other.names)


def _scope(name: str, _view: type[V]) -> Scope[V]:
    return Scope(frozenset([name]))


WORKLOAD = _scope("any HPA or workload", WorkloadView)
SCALED_OBJECT = _scope("a ScaledObject", WorkloadView)
HPA_SCALE_DOWN = _scope("what stops or slows an HPA that would go lower", WorkloadView)
HPA_BOUNDS = _scope("an HPA's bounds", WorkloadView)
METRIC_DISTORTION = _scope("why a metric asks for more than the work needs", MeasuredMetric)
METRIC_LEVEL = _scope("a metric that asks for the present count or more", MeasuredMetric)
REAL_LOAD = _scope("a metric, once it is known whether its figure is real load", MeasuredMetric)
POD_PLACEMENT = _scope("where a workload's pods run", PodPlacement)
LEFT_BEHIND = _scope("the nodes that remain after a scale-in", LeftBehind)

UNMANAGED_NODE = _scope("whether any autoscaler manages a node", NodeView)
UNDER_CLUSTER_AUTOSCALER = _scope("a node that Cluster Autoscaler keeps", NodeView)
UNDER_KARPENTER = _scope("a node that Karpenter keeps", NodeView)
DRIFTED_NODE = _scope("what stands between a drifted node and its replacement", NodeView)
DRIFT = _scope("a drifted node, once it is known what stands in its way", NodeView)
EXPIRY = _scope("a node of Karpenter's that will expire", NodeView)
STAYING_NODE = UNDER_CLUSTER_AUTOSCALER | UNDER_KARPENTER
LEAVING_UNDER_CLUSTER_AUTOSCALER = _scope("a node in its group whose removal has begun", NodeView)
LEAVING_UNDER_KARPENTER = _scope("a node that Karpenter has begun to remove", NodeView)
AWAITING_REPLACEMENT = _scope("a node that Karpenter has tainted, and not yet deleted", NodeView)
LEAVING_NODE = LEAVING_UNDER_CLUSTER_AUTOSCALER | LEAVING_UNDER_KARPENTER
KARPENTER_ITSELF = _scope("Karpenter's own health, for any of its nodes", NodeView)
LOGGED_NODE = _scope("a node of which there is only the autoscaler's log", NodeView)
NODE_ADVICE = _scope("notes on any node that stays", NodeView)

INSTANCES = _scope("a group's instances, or one of them", Instances)
GROUP_SURPLUS = _scope("what keeps a group from following its desired capacity", GroupView)
GROUP_SIZE = _scope("why a group's desired capacity is what it is", GroupView)
RESIZING_GROUP = _scope("notes on the desired capacity, while the instances have yet to follow it", GroupView)
GROUP_GROWTH = _scope("whether a group may grow", GroupView)
GROUP_ADVICE = _scope("notes on any group", GroupView)
LAUNCHES = _scope("a group's latest launches", LaunchView)

PENDING_POD = _scope("Cluster Autoscaler's own health, for a pending pod", PodView)
POD_NEARLY_FITTING = _scope("a pending pod that one setting keeps from a group", PodView)
POD_WITHOUT_GROUPS = _scope("a pending pod whose groups weren't read", PodView)
POD_FITTING_NOWHERE = _scope("a pending pod that is meant for no group", PodView)
GROUP_FOR_POD = _scope("a group that a pending pod could run on", GroupForPod)
GROUP_ABOUT_TO_GROW = _scope("the group that is likeliest to bring a pending pod's node", GroupForPod)
KARPENTER_FOR_POD = _scope("Karpenter's own health, for a pending pod", PodView)
POD_WITHOUT_POOL = _scope("a pending pod that no NodePool is working on", PodView)
NODE_POOL = _scope("a NodePool's ability to launch", PoolView)
NODE_CLAIM = _scope("a NodeClaim that has no working node yet", ClaimView)

POD_ITSELF = _scope("what keeps a pod from starting, on any node", PodView)
UNSTARTED_PODS = _scope("a workload's pods that aren't running", UnstartedPods)
REASSURANCE = _scope("any answer in which nothing holds the target", Reassurance[Any])

# A finding that holds is an error, and any other a warning. Its fact `at` is the path of the field.
MANIFEST = _scope("an object as it is written, for lint", Manifest)
