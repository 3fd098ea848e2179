"""The groups that might bring a node for a pod, and what stands between the pod and each."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.controllers.scheduler import volumes
from playbooks.controllers.scheduler.fit import requests_of, shortages, unmet_selectors, untolerated
from playbooks.model import Group, Pod, Unread, World
from playbooks.model.placement import Taint
from playbooks.model.selector import Requirement
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.group.membership import clusters_named
from playbooks.views.group.template import Template, model_node, next_nodes
from playbooks.views.group.view import GroupView
from playbooks.views.node.destinations import layout_of
from playbooks.views.node.volumes import Volumes

_FROM_THE_TYPE = ("cpu", "memory", "nvidia.com/gpu", "pods")


@dataclass(frozen=True)
class Candidate:
    view: GroupView
    is_from_tags: bool
    unmet: list[Requirement]
    taints: list[Taint]
    short: dict[str, str]
    constraints: list[str]  # of its volumes, host ports, pod affinity and spread

    @property
    def untold(self) -> list[str]:
        """Resources that real nodes may have, but that the autoscaler knows only from tags."""
        return [name for name in self.short if self.is_from_tags and name not in _FROM_THE_TYPE]

    @property
    def is_too_small(self) -> bool:
        return len(self.short) > len(self.untold)

    @property
    def fits(self) -> bool:
        return not (self.unmet or self.taints or self.short or self.constraints)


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
    """Of a group with nodes in several zones, the one that suits the pod best."""
    spec, options = pod.spec, []
    for template in next_nodes(view, spec):
        host = template.host
        misfits = unmet_selectors(spec, host), untolerated(spec, host), shortages(requests_of(spec), host)
        options.append(Candidate(view, model_node(view) is None, *misfits, _constraints(view.world, pod, template)))
    return min(options, key=lambda each: (len(each.unmet), len(each.taints), len(each.constraints), len(each.short)))


def _constraints(world: World, pod: Pod, template: Template) -> list[str]:
    spec, host = pod.spec, template.host
    found = list(volumes.obstacles(pod, host, list, Volumes(world)))
    taken = (port for daemon in template.daemons for port in daemon.host_ports)
    found += (f"a DaemonSet has host port {e.host_port}" for e in taken if any(map(e.clashes, spec.host_ports)))
    # Reading every pod is slow, so only a pod that has such terms of its own is checked against the others.
    has_terms = spec.affinity.pod_affinity.required or spec.affinity.pod_anti_affinity.required
    if (has_terms or spec.topology_spread_constraints) and not isinstance(layout := layout_of(world), Unread):
        obstacles = layout.obstacles_on_new(pod, host)
        found += (each.text for each in obstacles if each.kind in ("affinity", "anti-affinity", "spread"))
    return found
