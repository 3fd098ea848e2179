from collections.abc import Iterator

from playbooks.model.edits import TagGroup
from playbooks.model.report import Finding, Role
from playbooks.node_findings import finding
from playbooks.views.autoscaler.view import has_karpenter
from playbooks.views.node.view import NodeView

CODE = "node.not-autoscaled"


def not_autoscaled(view: NodeView) -> Iterator[Finding]:
    """The node is in no group that Cluster Autoscaler manages, or the cluster has only Karpenter."""
    autoscaler, group = view.autoscaler, view.group
    if view.labels.get("eks.amazonaws.com/compute-type") == "fargate":
        yield finding(view, CODE, Role.EXPLAINS, {"group": None, "purpose": "is a Fargate node, and goes with its pod"})
        return
    if "node-role.kubernetes.io/control-plane" in view.labels and not (group and group.autoscaler):
        yield finding(view, CODE, Role.EXPLAINS, {"group": None, "purpose": "runs the control plane"})
        return
    if autoscaler is None and any(pod.name.startswith("karpenter-") for pod in view.work):
        yield finding(view, CODE, Role.EXPLAINS, {"group": None, "purpose": "runs Karpenter, which doesn't manage it"})
        return
    if autoscaler is None:
        is_known = view.autoscaler_read is None or view.world.is_partial
        if is_known and not view.is_at_group_minimum and has_karpenter(view.world):
            yield finding(view, CODE, Role.HOLDS, {"group": None, "has_karpenter": True})
        return
    if group and not group.autoscaler and (autoscaler.container or autoscaler.status):
        missing = {key: value or "true" for key, value in autoscaler.missing_tags(group.group).items()}
        facts = {"group": group.group.name, "missing": list(missing)}
        yield finding(view, CODE, Role.HOLDS, facts, edits=[TagGroup(tuple(missing.items())) if missing else None])
    elif view.group_read is None or (group is None and _is_logged_as_outside(view)):
        yield finding(view, CODE, Role.HOLDS, {"group": None, "is_logged": view.group_read is not None})


def _is_logged_as_outside(view: NodeView) -> bool:
    """That line also appears briefly for a node that was just added."""
    said = view.autoscaler.said("no node group config", view.node.name) if view.autoscaler else []
    created = view.node.metadata.creation_timestamp
    return bool(said) and (created is None or (said[-1][0] - created).total_seconds() > 300)
