"""Every Kubernetes permission that the bot uses. A test holds the chart's roles equal to these."""

from dataclasses import dataclass

from playbooks.model import kinds
from playbooks.model.kinds import Kind


@dataclass(frozen=True)
class Permission:
    group: str
    resource: str  # with its subresource, as in "pods/log"
    verb: str
    name: str = ""
    is_in_autoscaler_namespace: bool = False


def _to(verb: str, *of: Kind, part: str = "") -> tuple[Permission, ...]:
    return tuple(Permission(kind.group, f"{kind.plural}/{part}" if part else kind.plural, verb) for kind in of)


_SCALABLE = (kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.ROLLOUT)
_EVENTS = _to("create", kinds.EVENT)

READS: tuple[Permission, ...] = (
    *_to("list", *(kind for kind in kinds.KINDS.values() if kind is not kinds.CONFIG_MAP)),
    *_to("get", *kinds.WORKLOAD_KINDS),
    # For a fix's dry run, which then names the write that is denied. `list` shows all of it anyway.
    *_to("get", kinds.HPA, kinds.SCALED_OBJECT, kinds.POD, kinds.NODE),
    # These APIs' resources are the names of metrics.
    Permission("custom.metrics.k8s.io", "*", "get"),
    Permission("external.metrics.k8s.io", "*", "list"),
    Permission("", "configmaps", "list", "cluster-autoscaler-status", is_in_autoscaler_namespace=True),
    Permission("", "pods/log", "get", is_in_autoscaler_namespace=True),
)

# A family is the part of a fix kind before the dot, and a switch under `writes` in the chart.
WRITES: dict[str, tuple[Permission, ...]] = {
    "hpa": (*_to("patch", kinds.HPA), *_EVENTS),
    "keda": (*_to("patch", kinds.SCALED_OBJECT), *_EVENTS),
    "workload": (
        *_to("get", *_SCALABLE, part="scale"),
        *_to("patch", *_SCALABLE, part="scale"),
        *_to("patch", *_SCALABLE),
        *_EVENTS,
    ),
    "pod": (*_to("patch", kinds.POD), *_to("delete", kinds.POD), *_EVENTS),
    "node": (*_to("patch", kinds.NODE), *_to("create", kinds.POD, part="eviction"), *_EVENTS),
    "autoscaler": (
        # The name is the chart's default for `autoscaler.deployment`.
        Permission("apps", "deployments", "patch", "cluster-autoscaler", is_in_autoscaler_namespace=True),
        Permission("", "events", "create", is_in_autoscaler_namespace=True),
    ),
}
