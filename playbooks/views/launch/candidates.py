"""The groups that might bring a node for a pod, and what stands between the pod and each."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.controllers.scheduler.fit import requests_of, shortages, unmet_selectors, untolerated
from playbooks.model import Group, Pod, Unread, World
from playbooks.model.placement import Taint
from playbooks.model.selector import Requirement
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.group.membership import clusters_named
from playbooks.views.group.template import model_node, next_node
from playbooks.views.group.view import GroupView

_FROM_THE_TYPE = ("cpu", "memory", "nvidia.com/gpu", "pods")


@dataclass(frozen=True)
class Candidate:
    view: GroupView
    is_from_tags: bool
    unmet: list[Requirement]
    taints: list[Taint]
    short: dict[str, str]

    @property
    def untold(self) -> list[str]:
        """Resources that real nodes may have, but that the autoscaler knows only from tags."""
        return [name for name in self.short if self.is_from_tags and name not in _FROM_THE_TYPE]

    @property
    def is_too_small(self) -> bool:
        return len(self.short) > len(self.untold)

    @property
    def fits(self) -> bool:
        return not (self.unmet or self.taints or self.short)


def candidates(world: World, pod: Pod, groups: Sequence[Group], autoscaler: Autoscaler | None) -> list[Candidate]:
    """Of the cluster's groups, whether or not the autoscaler manages them."""
    found = []
    for group in sorted(groups, key=lambda each: each.name):
        if not clusters_named(group.tags) and not (autoscaler and autoscaler.manages(group)):
            continue
        view = GroupView(world, group)
        if view.autoscaler or not view.cluster.why_nodes_are_unknown or isinstance(world.nodes(), Unread):
            found.append(candidate(view, pod))
    return found


def candidate(view: GroupView, pod: Pod) -> Candidate:
    host, spec = next_node(view, pod.spec), pod.spec
    misfits = unmet_selectors(spec, host), untolerated(spec, host), shortages(requests_of(spec), host)
    return Candidate(view, model_node(view) is None, *misfits)
