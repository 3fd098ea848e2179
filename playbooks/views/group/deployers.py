"""Who would undo a live edit to a group, and the attribute to change there."""

import json
from collections.abc import Sequence

from playbooks.model.steps import Change
from playbooks.views.group.view import GroupView

# Terraform, CloudFormation, eksctl. A name in braces is the tag's key, the hook's name or the process.
_ATTRIBUTES = {
    "MinSize": ("min_size", "MinSize", "minSize"),
    "MaxSize": ("max_size", "MaxSize", "maxSize"),
    "DesiredCapacity": ("desired_capacity", "DesiredCapacity", "desiredCapacity"),
    "HealthCheckGracePeriod": ("health_check_grace_period", "HealthCheckGracePeriod", ""),
    "DefaultInstanceWarmup": ("default_instance_warmup", "DefaultInstanceWarmup", ""),
    "Hooks": ("heartbeat_timeout of hook {}", "HeartbeatTimeout of hook {}", ""),
    "SuspendedProcesses": ("suspended_processes without {}", "", "asgSuspendProcesses without {}"),
    "Tags": ("tag {}", "Tags {}", "tags {}"),
    "minSize": ("scaling_config.min_size", "ScalingConfig.MinSize", "minSize"),
    "maxSize": ("scaling_config.max_size", "ScalingConfig.MaxSize", "maxSize"),
    "desiredSize": ("scaling_config.desired_size", "ScalingConfig.DesiredSize", "desiredCapacity"),
}
_TOOLS = ("Terraform", "CloudFormation", "eksctl")


def tool_of(view: GroupView) -> str:
    """Terraform leaves no mark of its own, so only a team's tags can tell."""
    tags = view.group.tags
    if any("eksctl" in key for key in tags):
        return "eksctl"
    if "aws:cloudformation:stack-name" in tags:
        return "CloudFormation"
    words = " ".join(f"{key} {value}" for key, value in tags.items()).lower()
    return "Terraform" if any(word in words for word in ("terraform", "terragrunt", "opentofu")) else ""


def reversion(view: GroupView, changes: Sequence[Change]) -> str:
    known, edits = tool_of(view), {tool: _edits(tool, changes) for tool in _TOOLS}
    if known == "eksctl" and not edits[known]:
        known = "CloudFormation"  # eksctl has no such setting, but its stack has
    if view.is_managed_by_eks and changes[0].path[0] not in ("scalingConfig", "Tags"):
        return (
            f"EKS may revert this, and only a self-managed group keeps it, with {edits['Terraform']} in Terraform. "
            "EKS has no setting for it, so the edit is made on the group beneath, and EKS may flag the node group."
        )
    if known and edits[known]:
        stack = view.group.tags.get("aws:cloudformation:stack-name")
        name = f"CloudFormation (stack {stack})" if known == "CloudFormation" and stack else known
        return f"{name} may revert this when it next runs, so set {edits[known]} there."
    others = "".join(f" In {tool} that is {edit}." for tool, edit in edits.items() if edit and tool != "Terraform")
    return f"If Terraform manages the group, it may revert this, so set {edits['Terraform']} there too.{others}"


def _edits(tool: str, changes: Sequence[Change]) -> str:
    edits = []
    for change in changes:
        path = change.path[1:] if change.path[0] == "scalingConfig" else change.path
        if attribute := _ATTRIBUTES[str(path[0])][_TOOLS.index(tool)].format(*path[1:]):
            edits.append(attribute if change.after is None else f"{attribute} = {json.dumps(change.after)}")
    return ", ".join(edits)
