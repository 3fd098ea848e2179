from collections.abc import Iterator

from playbooks.fixes.kinds.asg_tag import TagGroup
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.karpenter.install import has_karpenter, runs_karpenter
from playbooks.views.node.view import NodeView


@rule("node.not-autoscaled", applies_to=scopes.UNMANAGED_NODE, rank=Rank.KEPT_BY_CONTROLLER, link="group")
def not_autoscaled(view: NodeView) -> Iterator[Found]:
    """No autoscaler manages the node. That is fine for a Fargate node, and for one that runs Karpenter or the
    control plane.
    """
    autoscaler, group = view.autoscaler, view.group
    if purpose := _purpose(view):
        yield Found(Role.EXPLAINS, {"group": None, "purpose": purpose})
        return
    if view.is_on_another_cloud:
        return  # its groups can't be read, so nothing shows that it is in none
    if autoscaler is None:
        is_known = view.autoscaler_read is None or view.world.is_partial
        if is_known and not view.is_at_group_minimum and has_karpenter(view.world):
            yield Found(Role.HOLDS, {"group": None, "has_karpenter": True})
        return
    if group and not group.autoscaler and (autoscaler.container or autoscaler.status):
        missing = {key: value or "true" for key, value in autoscaler.missing_tags(group.group).items()}
        facts = {"group": group.group.name, "missing": list(missing)}
        yield Found(Role.HOLDS, facts, edits=[TagGroup(tuple(missing.items())) if missing else None])
    elif view.group_read is None or (group is None and _is_logged_as_outside(view)):
        yield Found(Role.HOLDS, {"group": None, "is_logged": view.group_read is not None})


def _purpose(view: NodeView) -> str:
    """Of a node that is meant to have no autoscaler."""
    if view.labels.get("eks.amazonaws.com/compute-type") == "fargate":
        return "is a Fargate node, and goes with its pod"
    if "node-role.kubernetes.io/control-plane" in view.labels and not (view.group and view.group.autoscaler):
        return "runs the control plane"
    if view.autoscaler is None and any(runs_karpenter(pod.metadata.labels, pod.spec.containers) for pod in view.work):
        return "runs Karpenter, which doesn't manage it"
    return ""


def _is_logged_as_outside(view: NodeView) -> bool:
    """That line also appears briefly for a node that was just added."""
    said = view.autoscaler.said("no node group config", view.node.name) if view.autoscaler else []
    created = view.node.metadata.creation_timestamp
    return bool(said) and (created is None or (said[-1][0] - created).total_seconds() > 300)
