"""The AWS CLI's commands for a group."""

from playbooks import wording
from playbooks.views.group.view import GroupView


def autoscaling(view: GroupView, operation: str, **parameters: object) -> str:
    return wording.aws("autoscaling", operation, {"AutoScalingGroupName": view.group.name, **parameters})
