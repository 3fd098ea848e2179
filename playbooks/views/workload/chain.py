"""From any one of a ScaledObject, an HPA and a workload to the other two."""

from dataclasses import dataclass

from playbooks.model import Gone, Hpa, Ref, ScaledObject, Unread, Workload, World, kinds, or_empty
from playbooks.model.meta import ObjectName
from playbooks.model.unread import Gap


@dataclass(frozen=True)
class Chain:
    scaled_object: ScaledObject | None
    hpa: Hpa | None
    workload_name: ObjectName
    workload: Workload | Unread | None
    unseen_scalers: Unread | None = None  # why an autoscaler may exist although none was found


def follow(world: World, target: Ref) -> Chain:
    namespace = target.namespace
    scaled_object: ScaledObject | None = None
    if target.kind == kinds.HPA.name:
        hpa = world.hpa(namespace, target.name)
        if not isinstance(hpa, Hpa):
            raise Gone(target, hpa)
        return _from_hpa(world, hpa)

    hpas = world.hpas(namespace)
    if target.kind == kinds.SCALED_OBJECT.name:
        scaled_objects = world.scaled_objects(namespace)
        scaled_object = next((each for each in or_empty(scaled_objects) if each.name == target.name), None)
        hpa = next((each for each in or_empty(hpas) if each.scaled_object_name == target.name), None)
        if hpa:
            return _from_hpa(world, hpa)
        if scaled_object is None:
            raise Gone(target, scaled_objects if isinstance(scaled_objects, Unread) else None)
        name = scaled_object.workload
        return Chain(scaled_object, None, name, world.workload(namespace, name))

    if hpa := next((each for each in or_empty(hpas) if each.targets(target.kind, target.name)), None):
        return _from_hpa(world, hpa)
    scaled_objects = world.scaled_objects(namespace)
    for each in or_empty(scaled_objects):
        if (each.workload.kind, each.workload.name) == (target.kind, target.name):
            return Chain(each, None, each.workload, world.workload(namespace, each.workload))
    kind = kinds.KINDS.get(target.kind)
    name = ObjectName(target.name, target.kind, kind.api_version if kind else "")
    workload = world.workload(namespace, name)
    if not isinstance(workload, Workload):
        raise Gone(target, workload)
    # A saved workload with no autoscaler saved beside it counts as having none.
    gaps = (read for read in (hpas, scaled_objects) if isinstance(read, Unread) and read.gap is not Gap.NOT_SAVED)
    return Chain(None, None, name, workload, next(gaps, None))


def _from_hpa(world: World, hpa: Hpa) -> Chain:
    owner = hpa.scaled_object_name
    scaled_objects = or_empty(world.scaled_objects(hpa.namespace)) if owner else ()
    scaled_object = next((each for each in scaled_objects if each.name == owner), None)
    name = hpa.spec.scale_target_ref
    return Chain(scaled_object, hpa, name, world.workload(hpa.namespace, name))
