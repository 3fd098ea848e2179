"""The autoscaler's picture of a group's next node."""

from contextlib import suppress
from dataclasses import replace

from playbooks.controllers.scheduler.fit import Host, requests_of
from playbooks.model import Node, or_empty
from playbooks.model.aws.machines import InstanceType, Nodegroup, TemplateVersion
from playbooks.model.cluster import is_gpu
from playbooks.model.placement import Taint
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
_UNKNOWABLE = ("kubernetes.io/arch", "topology.kubernetes.io/region", "eks.amazonaws.com/capacityType")


def is_startup_taint(taint: Taint) -> bool:
    """One that an agent on the node takes off once it is up."""
    words = ("not-ready", "notready", "startup", "uninitialized", "unready")
    return not taint.key.startswith(_OF_THE_MOMENT) and any(word in taint.key.lower() for word in words)


def is_declared(view: GroupView, taint: Taint) -> bool:
    flags = view.autoscaler.flags if view.autoscaler else None
    named = [key for kind in ("startup", "ignore", "status") for key in flags.all(f"{kind}-taint")] if flags else []
    return taint.key in named or taint.key.startswith(_DECLARED)


def model_node(view: GroupView) -> Node | None:
    """The autoscaler copies a working node where there is one, and only otherwise reads the tags."""
    nodes = sorted(view.cluster.nodes.values(), key=lambda node: node.name)
    return next((node for node in nodes if node.is_ready and not node.spec.unschedulable), None)


def next_node(view: GroupView, pod: PodSpec) -> Host:
    """Without the taints of a start-up, which have a rule of their own, as has a GPU that is late."""
    node = model_node(view)
    host = _copy_of(view, node, pod) if node else _from_tags(view)
    lasting = (each for each in host.taints if not each.key.startswith(_OF_THE_MOMENT))
    return replace(host, taints=tuple(t for t in lasting if not is_startup_taint(t) and not is_declared(view, t)))


def _copy_of(view: GroupView, node: Node, pod: PodSpec) -> Host:
    host = Host.of(node, (each for each in or_empty(view.world.pods_on(node.name)) if each.is_daemon))
    is_gpu_late = expects_gpu(node) and not node.gpus
    unknown = frozenset(filter(is_gpu, requests_of(pod)) if is_gpu_late else ())
    labels = {key: value for key, value in host.labels.items() if key != "kubernetes.io/hostname"}
    return replace(host, name="", labels=labels, unknown=unknown)


def _from_tags(view: GroupView) -> Host:
    def tagged(kind: str) -> dict[str, str]:
        start = f"{PREFIX}{kind}/"
        return {key.removeprefix(start): value for key, value in view.group.tags.items() if key.startswith(start)}

    labels, unknown, room = {"kubernetes.io/os": "linux"}, set(_UNKNOWABLE), {"pods": 110_000}
    labels |= dict.fromkeys(_ZONE_LABELS, view.group.availability_zones[0]) if view.group.availability_zones else {}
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
