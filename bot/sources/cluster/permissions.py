"""Every Kubernetes permission that the bot uses. A test holds the chart's roles equal to these."""

from bot.sources.cluster.mirror import MIRRORED
from playbooks.fixes.registry import FIX_KINDS
from playbooks.model import kinds
from playbooks.model.permission import Permission, may

# An install without these loses some checks of where a pod fits, or the newest fixes, and keeps everything else.
OPTIONAL_READS = (*may("list", *kinds.REFINING_KINDS), *may("get", kinds.BUDGET, kinds.NODE_POOL))
# Without these there is no mirror, and each question reads directly.
WATCHES = may("watch", *MIRRORED)
READS: tuple[Permission, ...] = (
    *WATCHES,
    *may("list", *(kind for kind in kinds.KINDS.values() if kind is not kinds.CONFIG_MAP)),
    *may("get", *kinds.WORKLOAD_KINDS),
    # For a fix's dry run, which then names the write that is denied. `list` shows all of it anyway.
    *may("get", kinds.HPA, kinds.SCALED_OBJECT, kinds.POD, kinds.NODE, kinds.BUDGET, kinds.NODE_POOL),
    # These APIs' resources are the names of metrics.
    Permission("custom.metrics.k8s.io", "*", "get"),
    Permission("external.metrics.k8s.io", "*", "list"),
    Permission("", "configmaps", "list", "cluster-autoscaler-status", is_in_autoscaler_namespace=True),
    Permission("", "pods/log", "get", is_in_autoscaler_namespace=True),
)


def _writes_by_family() -> dict[str, tuple[Permission, ...]]:
    """Every write is also recorded as an event beside the object that it changes."""
    families: dict[str, list[Permission]] = {}
    for kind in FIX_KINDS.values():
        for need in (each for each in kind.needs if isinstance(each, Permission)):
            event = Permission("", "events", "create", is_in_autoscaler_namespace=need.is_in_autoscaler_namespace)
            families.setdefault(kind.family, []).extend((need, event))
    return {family: tuple(dict.fromkeys(needs)) for family, needs in families.items()}


WRITES = _writes_by_family()
