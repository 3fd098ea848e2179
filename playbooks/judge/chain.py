"""The chain from HPA to group at a glance."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from playbooks import wording
from playbooks.judge.registry import RULES
from playbooks.model import Hpa, World, kinds, or_empty
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.report import Finding, Link, Role
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.owners import top_owner

MOST_NAMESPACES = 3
_LAYERS = {"hpa": "hpa", "keda": "hpa", "workload": "pods", "pods": "pods", "asg": "group", "launch": "group"}


def marked(links: Sequence[Link], findings: Sequence[Finding]) -> tuple[Link, ...]:
    """With the link of the first finding marked, if that holds or delays anything."""
    layer = _layer_of(findings[0]) if findings and findings[0].role <= Role.WAITS else ""
    if layer and all(link.layer != layer for link in links):
        layer = "nodes"
    return tuple(replace(link, holds=link.layer == layer) for link in links)


def _layer_of(finding: Finding) -> str:
    by_subject = {kinds.POD.name: "pods", kinds.NODE_POOL.name: "group"}.get(finding.subject.kind)
    return by_subject or RULES[finding.code].link or _LAYERS.get(finding.code.partition(".")[0], "nodes")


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


def hpas_of(views: Sequence[NodeView]) -> list[Hpa]:
    """Those that scale the pods on these nodes. Not finding any is no gap in the answer."""
    if not views:
        return []
    return views[0].world.once(f"HPAs on {' '.join(view.node.name for view in views)}", lambda: _hpas_of(views))


def _hpas_of(views: Sequence[NodeView]) -> list[Hpa]:
    pods = [pod for view in views for pod in view.work if pod.namespace != "kube-system"]
    found = []
    for namespace in sorted({pod.namespace for pod in pods})[:MOST_NAMESPACES]:
        hpas = views[0].world.derived(("HPAs by target", namespace), partial(_by_target, views[0].world, namespace))
        own = [pod for pod in pods if pod.namespace == namespace]
        owners = {
            (each.kind, each.name) for pod in own for each in (pod.metadata.controller, top_owner(pod, {})) if each
        }
        found += sorted((hpa for owner in owners for hpa in hpas.get(owner, ())), key=lambda hpa: hpa.name)
    return found


def _by_target(world: World, namespace: str) -> dict[tuple[str, str], list[Hpa]]:
    found = defaultdict(list)
    for hpa in (each for each in or_empty(world.source.list(kinds.HPA, namespace)) if isinstance(each, Hpa)):
        found[hpa.spec.scale_target_ref.kind, hpa.spec.scale_target_ref.name].append(hpa)
    return found
