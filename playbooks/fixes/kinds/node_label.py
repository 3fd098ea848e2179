"""Labels nodes, and the future nodes of their group."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from playbooks import wording
from playbooks.controllers.scheduler.fit import Host, unmet_selectors
from playbooks.fixes import (
    AnyTarget,
    AwsAction,
    Draft,
    Effect,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    may,
    removal,
)
from playbooks.fixes.group_calls import group_call
from playbooks.fixes.patches import metadata_patch
from playbooks.model import Unread, ids, kinds, or_empty
from playbooks.model.aws.machines import Nodegroup
from playbooks.model.pods import PodSpec
from playbooks.model.steps import GroupCall, Step
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView

MOST_NODES = 40
LONGEST_RISK = 1500
_PART = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_SEGMENT = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_KEY = re.compile(rf"({_SEGMENT}(\.{_SEGMENT}){{0,8}}/)?{_PART}", re.ASCII)
LONGEST_FOR_EKS = 63
_RESERVED = re.compile(r"(.*\.)?(kubernetes\.io|k8s\.io)")
_FOR_KUBELET = re.compile(r"(.*\.)?(kubelet|node)\.kubernetes\.io")
_OWNED = re.compile(r"(.*\.)?(karpenter\.sh|karpenter\.k8s\.aws|(eks|k8s)\.amazonaws\.com|csi\.aws\.com)")
STEERS_ONLY = "This steers placement only: scale-in doesn't look at labels or affinity."


KIND = FixKind(
    name="node.label",
    does="It labels nodes, and names the pods that the label displaces. When you name a group, or give all its "
    "nodes one value, an EKS managed node group gets the label too. For any other group the card gives the "
    "kubelet flag. It can be undone unless it displaces a pod.",
    never="It never sets a label that kubelet may not start with, or one that the platform owns.",
    undoable=Undoable.DEPENDS,
    removes=removal.nothing,
    needs=(*may("patch", kinds.NODE), AwsAction("eks:UpdateNodegroupConfig")),
)


class LabelNodes(StoredEdit, frozen=True, tag="label-nodes"):
    key: str
    values: tuple[tuple[str, str], ...]  # each node and its value
    of_group: str = ""  # the value for future nodes, where the target is a group


@builds(LabelNodes, on=AnyTarget)
def label(asked: AnyTarget, edit: LabelNodes) -> Draft:
    world, target = asked
    if len(edit.values) > MOST_NODES:
        raise Refused(f"one fix labels at most {MOST_NODES} nodes")
    for value in {*dict(edit.values).values(), edit.of_group}:
        _check(edit.key, value)
    pairs = [(NodeView.named(world, name), value) for name, value in edit.values]
    changing = [(view, value) for view, value in pairs if view.labels.get(edit.key) != value]
    steps: list[Step] = [metadata_patch(world, view.node, "labels", {edit.key: value}) for view, value in changing]
    whole = _whole_groups(pairs) if len(pairs) > 1 else {}
    if target.kind == kinds.GROUP:
        whole[target.name] = GroupView.named(world, target.name), edit.of_group
    futures = [_for_future_nodes(view, edit.key, value) for view, value in whole.values()]
    steps += (each for each in futures if isinstance(each, GroupCall))
    told = [each for each in futures if isinstance(each, str) and each]
    if not steps:
        raise Refused(told[0] if told else "the label is there already")
    if any(isinstance(each, GroupCall) for each in futures):
        told.insert(0, "EKS gives it to future nodes too. Add it to labels in Terraform or eksctl as well.")
    told += [] if futures else ["Nodes that come later won't have it."]
    displaced = sorted(
        {text for view, value in changing for text in displaced_by(view, view.labels | {edit.key: value})}
    )
    risk = f"No longer selected: {'; '.join(displaced)}." if displaced else "It displaces no pod."
    if len(risk) > LONGEST_RISK:
        raise Refused(
            f"it would displace {len(displaced)} workloads, more than a card can show: {displaced[0]} and others"
        )
    values = wording.names(sorted({value or "(empty)" for _, value in edit.values} or {edit.of_group}))
    what = edit.values[0][0] if len(edit.values) == 1 else wording.plural(len(edit.values), "node")
    summary, effect = f"Label {what} {edit.key}={values}", Effect(" ".join([*told, STEERS_ONLY]))
    return Draft(KIND, summary, effect, risk, tuple(steps), is_reversible=not displaced)


def _check(key: str, value: str) -> None:
    if not _KEY.fullmatch(key) or not re.fullmatch(f"({_PART})?", value, re.ASCII):
        raise Refused("a label's name and value are up to 63 letters and digits, with '-', '_' or '.' between them")
    domain = key.rpartition("/")[0]
    if _RESERVED.fullmatch(domain) and not _FOR_KUBELET.fullmatch(domain):
        raise Refused(f"{domain} is reserved: kubelet refuses to start with such a label, so a new node wouldn't join")
    if _OWNED.fullmatch(domain) or key == "node.kubernetes.io/instance-type":
        raise Refused(f"{key} is set by the platform, and controllers go by it")
    if key == "node.kubernetes.io/exclude-from-external-load-balancers":
        raise Refused(f"{key} takes nodes out of load balancers, which scalewhy can't judge to be safe")


def _whole_groups(pairs: Sequence[tuple[NodeView, str]]) -> dict[str, tuple[GroupView, str]]:
    """A node group's label reaches all its nodes, so it fits only where they all get the same value."""
    found = {}
    for view, value in pairs:
        alike = {each.node.instance_id for each, its_value in pairs if its_value == value}
        if view.group and alike >= set(ids(view.group.group.instances)):
            found[view.group.group.name] = view.group, value
    return found


def _for_future_nodes(view: GroupView, key: str, value: str) -> GroupCall | str:
    nodegroup = view.nodegroup
    if isinstance(nodegroup, Unread):
        raise Refused(f"the node group can't be read ({nodegroup.reason})")
    if not isinstance(nodegroup, Nodegroup):
        return (
            f"For future nodes of {view.group.name}, add --node-labels={key}={value} to kubelet in its launch template."
        )
    if nodegroup.labels.get(key) == value:
        return ""
    if not value or len(key) > LONGEST_FOR_EKS:
        raise Refused(f"EKS takes only a label with a value, and a key of up to {LONGEST_FOR_EKS} characters")
    names = {"clusterName": nodegroup.cluster_name, "nodegroupName": nodegroup.nodegroup_name}
    parameters = names | {"labels": {"addOrUpdateLabels": {key: value}}}
    return group_call(view, "UpdateNodegroupConfig", parameters, {("labels", key): value})


def displaced_by(view: NodeView, labels: dict[str, str]) -> Iterator[str]:
    if isinstance(view.pods, Unread):
        raise Refused(f"the pods on {view.node.name} can't be read ({view.pods.reason})")
    before = Host.of(view.node)
    after = replace(before, labels=labels)
    if isinstance(daemon_sets := view.world.daemon_sets(), Unread) and daemon_sets.is_failure:
        raise Refused(f"the DaemonSets can't be read ({daemon_sets.reason})")

    def is_lost(spec: PodSpec) -> bool:
        return bool(unmet_selectors(spec, after)) and not unmet_selectors(spec, before)

    for each in or_empty(daemon_sets):
        if each.spec.template and is_lost(each.spec.template.spec):
            yield f"DaemonSet {each.namespace}/{each.name}, whose pod is deleted at once"
    for pod in (each for each in view.work if each.is_live and is_lost(each.spec)):
        yield f"pod {pod.path}, which runs on but can't come back there"
