"""Typed facts, the World that holds them, and the answers and fixes made of them. These names are used everywhere."""

from playbooks.model.aws.groups import IN_SERVICE, LAUNCH_WAIT, Group, Member, capacity_of, ids
from playbooks.model.cluster import Node
from playbooks.model.hpa import Hpa
from playbooks.model.keda import ScaledObject
from playbooks.model.kinds import Ref
from playbooks.model.lazy import cached_property
from playbooks.model.metrics import Metric
from playbooks.model.pods import Pod
from playbooks.model.unread import Gone, Unread, or_empty
from playbooks.model.workloads import Workload
from playbooks.model.world import World

__all__ = [
    "IN_SERVICE",
    "LAUNCH_WAIT",
    "Gone",
    "Group",
    "Hpa",
    "Member",
    "Metric",
    "Node",
    "Pod",
    "Ref",
    "ScaledObject",
    "Unread",
    "Workload",
    "World",
    "cached_property",
    "capacity_of",
    "ids",
    "or_empty",
]
