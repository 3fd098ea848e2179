"""What Kubernetes or AWS must allow for a call."""

from dataclasses import dataclass

from playbooks.model.kinds import Kind


@dataclass(frozen=True)
class Permission:
    group: str
    resource: str  # with its subresource, as in "pods/log"
    verb: str
    name: str = ""
    is_in_autoscaler_namespace: bool = False


def may(verb: str, *of: Kind, part: str = "") -> tuple[Permission, ...]:
    return tuple(Permission(kind.group, f"{kind.plural}/{part}" if part else kind.plural, verb) for kind in of)


@dataclass(frozen=True)
class AwsAction:
    name: str  # as in an IAM policy
