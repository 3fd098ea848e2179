"""The workloads that no HPA or ScaledObject scales."""

from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.unread import Unread, or_empty
from playbooks.model.world import World
from playbooks.views.workload.activity import REDUNDANT, enough_replicas
from playbooks.views.workload.view import WorkloadView


def without_autoscaler(world: World, namespace: str) -> list[Ref]:
    """None is known to lack one while the HPAs are unread."""
    hpas, owners = world.hpas(namespace), or_empty(world.scaled_objects(namespace))
    if isinstance(hpas, Unread) and hpas.is_failure:
        return []
    targets = [(each.namespace, each.spec.scale_target_ref) for each in or_empty(hpas)]
    targets += ((each.namespace, each.workload) for each in owners)
    scaled = {Ref(world.cluster, target.kind, home, target.name) for home, target in targets}
    listed = (each for kind in kinds.SCALABLE for each in or_empty(world.workloads(kind, namespace)))
    return [ref for each in listed if (ref := world.ref(each)) not in scaled]


def oversized(world: World, namespace: str) -> list[Ref]:
    """Those whose usage shows that fewer replicas would do."""
    views = (WorkloadView(world, ref) for ref in without_autoscaler(world, namespace))
    counts = ((view, view.replicas or 0) for view in views)
    return [view.target for view, count in counts if count > REDUNDANT and (enough_replicas(view) or count) < count]
