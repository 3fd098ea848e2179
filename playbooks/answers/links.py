"""The chain from HPA to group at a glance."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.hpa import Hpa
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.report import Finding, Link, Role
from playbooks.model.unread import or_empty
from playbooks.model.world import World
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import top_owner

MOST_NAMESPACES = 3
_LAYERS = {"hpa": "hpa", "keda": "hpa", "workload": "pods", "pods": "pods", "asg": "group", "launch": "group"}
_OF_PODS = ("node.pod-", "node.system-pod", "node.pdb", "node.no-room")


def marked(links: Sequence[Link], findings: Sequence[Finding]) -> list[Link]:
    """With the link of the first finding marked, if that holds or delays anything."""
    first = next((each for each in findings if each.role <= Role.WAITS), None)
    layer = _layer_of(first) if first else ""
    layer = layer if not layer or any(link.layer == layer for link in links) else "nodes"
    return [replace(link, holds=link.layer == layer) for link in links]


def hpa_link(hpa: Hpa, count: int | None) -> Link:
    return Link("hpa", f"HPA {hpa.name}: {'?' if count is None else count} (min {hpa.spec.min_replicas})")


def group_link(view: GroupView) -> Link:
    return Link("group", f"group {view.group.name}: {view.group.capacity} (min {view.minimum})")


def links_below(views: Sequence[NodeView]) -> list[Link]:
    """The groups or pools of these nodes."""
    groups = [group_link(view.group) for view in views if view.group]
    pools = [Link("group", f"NodePool {view.labels[POOL_LABEL]}") for view in views if view.is_karpenters]
    return list(dict.fromkeys([*groups, *pools]))[:2]


def links_above(views: Sequence[NodeView]) -> list[Link]:
    hpas = [hpa_link(hpa, hpa.reported_replicas) for hpa in hpas_of(views)[:2]]
    pods = sum(len(view.work) for view in views)
    return [*hpas, Link("pods", wording.plural(pods, "pod"))] if pods else []


def came_down_at(world: World, hpa: Hpa) -> datetime | None:
    """The HPA's last rescale, if that is known to have been a scale-in."""
    count, time = hpa.reported_replicas, hpa.status.last_scale_time
    if time is None or count is None or count >= hpa.spec.max_replicas:
        return None
    if count <= hpa.spec.min_replicas:
        return time
    rescales = [event.message for event in world.events(world.ref(hpa)) if event.reason == "SuccessfulRescale"]
    return time if rescales and "below target" in rescales[-1] else None


def hpas_of(views: Sequence[NodeView]) -> list[Hpa]:
    """Those that scale the pods on these nodes. Not finding any is no gap in the answer."""
    if not views:
        return []
    return views[0].world.once(f"HPAs on {' '.join(view.node.name for view in views)}", lambda: _hpas_of(views))


def _hpas_of(views: Sequence[NodeView]) -> list[Hpa]:
    pods = [pod for view in views for pod in view.work if pod.namespace != "kube-system"]
    found = []
    for namespace in sorted({pod.namespace for pod in pods})[:MOST_NAMESPACES]:
        hpas = (each for each in or_empty(views[0].world.source.list(kinds.HPA, namespace)) if isinstance(each, Hpa))
        own = [pod for pod in pods if pod.namespace == namespace]
        owners = {
            (each.kind, each.name) for pod in own for each in (pod.metadata.controller, top_owner(pod, {})) if each
        }
        found += [hpa for hpa in hpas if (hpa.spec.scale_target_ref.kind, hpa.spec.scale_target_ref.name) in owners]
    return found


def _layer_of(finding: Finding) -> str:
    if finding.code.startswith(_OF_PODS) or finding.subject.kind == kinds.POD.name:
        return "pods"
    if finding.code in ("node.group-at-min", "node.not-autoscaled") or finding.subject.kind == kinds.NODE_POOL.name:
        return "group"
    return "nodes" if finding.code == "pods.left-behind" else _LAYERS.get(finding.code.partition(".")[0], "nodes")
