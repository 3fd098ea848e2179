"""The autoscaler's picture of a group's next node."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from playbooks.controllers.scheduler.fit import Host, requests_of, unmet_selectors, untolerated
from playbooks.model import Node, or_empty
from playbooks.model.aws.machines import InstanceType, Nodegroup, TemplateVersion
from playbooks.model.cluster import is_gpu
from playbooks.model.placement import ZONE, Taint
from playbooks.model.pods import PodSpec
from playbooks.model.quantity import MEBIBYTE, to_milli
from playbooks.views.group.view import GroupView
from playbooks.views.launch.attempts import expects_gpu, has_nvidia_gpu

PREFIX = "k8s.io/cluster-autoscaler/node-template/"
_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}
_OF_THE_MOMENT = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeletedBy", "DeletionCandidateOf")
_DECLARED = tuple(f"{kind}-taint.cluster-autoscaler.kubernetes.io/" for kind in ("startup", "ignore", "status"))
_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
_ZONE_LABELS = ("topology.kubernetes.io/zone", "topology.ebs.csi.aws.com/zone")
_ARM_TYPE = re.compile(r"(a1|[a-z]+\d+g[a-z]*)(-\w+)?\.")
_UNKNOWABLE = ("kubernetes.io/arch", "topology.kubernetes.io/region", "eks.amazonaws.com/capacityType")


class Template(NamedTuple):
    host: Host  # with the room that the DaemonSets leave
    daemons: list[PodSpec]


def is_startup_taint(taint: Taint) -> bool:
    """One that an agent on the node takes off once it is up."""
    words = ("not-ready", "notready", "startup", "uninitialized", "unready")
    return not taint.key.startswith(_OF_THE_MOMENT) and any(word in taint.key.lower() for word in words)


def is_declared(view: GroupView, taint: Taint) -> bool:
    flags = view.autoscaler.flags if view.autoscaler else None
    named = [key for kind in ("startup", "ignore", "status") for key in flags.all(f"{kind}-taint")] if flags else []
    return taint.key in named or taint.key.startswith(_DECLARED)


def model_nodes(view: GroupView) -> list[Node]:
    """The autoscaler copies any one working node, and only otherwise reads the tags. These are one from each zone."""
    nodes = sorted(view.cluster.nodes.values(), key=lambda node: node.name, reverse=True)
    by_zone = {node.metadata.labels.get(ZONE): node for node in nodes if node.is_ready and not node.spec.unschedulable}
    return sorted(by_zone.values(), key=lambda node: node.name)


def model_node(view: GroupView) -> Node | None:
    return next(iter(model_nodes(view)), None)


def next_nodes(view: GroupView, pod: PodSpec) -> list[Template]:
    """Without the taints of a start-up, which have a rule of their own, as has a GPU that is late."""
    pictures = [_copy_of(view, node, pod) for node in model_nodes(view)] or [_with_daemons(view, _from_tags(view))]
    name = f"the next node of {view.group.name}"
    templates = []
    for host, daemons in pictures:
        lasting = (each for each in host.taints if not each.key.startswith(_OF_THE_MOMENT))
        taints = tuple(each for each in lasting if not is_startup_taint(each) and not is_declared(view, each))
        labels = {**host.labels, "kubernetes.io/hostname": name}
        templates.append(Template(replace(host, name=name, labels=labels, taints=taints), daemons))
    return templates


def next_capacity(view: GroupView, resource: str) -> int:
    """In thousandths, and 0 where it isn't known."""
    if node := model_node(view):
        return node.capacity_of(resource)
    return _from_tags(view).room.get(resource, 0)


def _copy_of(view: GroupView, node: Node, pod: PodSpec) -> Template:
    daemons = [each for each in or_empty(view.world.pods_on(node.name)) if each.is_daemon or each.is_mirror]
    is_gpu_late = expects_gpu(node) and not node.gpus
    unknown = frozenset(filter(is_gpu, requests_of(pod)) if is_gpu_late else ())
    return Template(replace(Host.of(node, daemons), unknown=unknown), [each.spec for each in daemons])


def _with_daemons(view: GroupView, host: Host) -> Template:
    """The DaemonSets that would run on it take their room first."""
    specs = [each.spec.template.spec for each in or_empty(view.world.daemon_sets()) if each.spec.template]
    certain = replace(host, unknown=frozenset())
    daemons = [each for each in specs if not unmet_selectors(each, certain) and not untolerated(each, host)]
    taken = sum(map(requests_of, daemons), Counter[str]())
    return Template(replace(host, room={name: milli - taken[name] for name, milli in host.room.items()}), daemons)


def _from_tags(view: GroupView) -> Host:
    def tagged(kind: str) -> dict[str, str]:
        start = f"{PREFIX}{kind}/"
        return {key.removeprefix(start): value for key, value in view.group.tags.items() if key.startswith(start)}

    labels, unknown, room = {"kubernetes.io/os": "linux"}, set(_UNKNOWABLE), {"pods": 110_000}
    labels |= dict.fromkeys(_ZONE_LABELS, view.group.availability_zones[0]) if view.group.availability_zones else {}
    unknown.update(_ZONE_LABELS)
    # A taint tag without its effect is dropped.
    written = ((*value.rpartition(":"), key) for key, value in tagged("taint").items())
    taints = [Taint(key, value, effect) for value, _, effect, key in written if effect in _EFFECTS.values()]
    if view.is_managed_by_eks:
        labels["eks.amazonaws.com/nodegroup"] = view.group.tags["eks:nodegroup-name"]
    if isinstance(view.nodegroup, Nodegroup):
        labels |= view.nodegroup.labels
        taints += [Taint(each.key, each.value, _EFFECTS.get(each.effect, "")) for each in view.nodegroup.taints]
    if name := instance_type_of(view):
        labels |= dict.fromkeys(_TYPE_LABELS, name)
        labels["kubernetes.io/arch"] = "arm64" if _ARM_TYPE.match(name) else "amd64"
    else:
        unknown.update(_TYPE_LABELS)
    if name and isinstance(kind := view.world.account.instance_type(name), InstanceType):
        room["cpu"] = kind.v_cpu_info.default_v_cpus * 1000
        room["memory"] = kind.memory_info.size_in_mi_b * MEBIBYTE
        room["nvidia.com/gpu"] = sum(gpu.count for gpu in kind.gpu_info.gpus) * 1000
    else:
        unknown.update(("cpu", "memory", *(["nvidia.com/gpu"] if not name or has_nvidia_gpu(name) else [])))
    for resource, quantity in tagged("resources").items():
        with suppress(ValueError):
            room[resource] = to_milli(quantity)
    labels |= tagged("label")
    return Host("", labels, tuple(taints), room, frozenset(unknown - labels.keys() - room.keys()))


def instance_type_of(view: GroupView) -> str:
    """Of a mixed group, the autoscaler knows only the first."""
    group, mixed = view.group, view.group.mixed_instances_policy.launch_template
    known = [
        *(each.instance_type for each in mixed.overrides),
        *(view.nodegroup.instance_types if isinstance(view.nodegroup, Nodegroup) else ()),
        *(member.instance_type for member in group.instances),
    ]
    template = group.launch_template or mixed.launch_template_specification
    if any(known) or template is None:
        return next(filter(None, known), "")
    found = view.world.account.template_version(template.launch_template_id, template.version)
    return found.launch_template_data.instance_type if isinstance(found, TemplateVersion) else ""
