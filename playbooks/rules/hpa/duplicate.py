from collections.abc import Iterator

from msgspec.structs import replace

from playbooks import wording
from playbooks.model import kinds
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.manifest import Manifest
from playbooks.views.workload.view import WorkloadView


@rule("hpa.duplicate", applies_to=scopes.WORKLOAD, rank=Rank.CONTROLLER_STOPPED + 3)
def duplicate(view: WorkloadView) -> Iterator[Found]:
    """Several HPAs select the same pods, so the controller runs none of them."""
    if view.hpa is None or view.is_target_missing or not view.rivals:
        return
    own = view.world.ref(view.hpa)
    commands = [wording.kubectl("get", replace(own, name=name), "-o", "yaml") for name in view.rivals[:3]]
    facts = {"hpa": own.name, "rivals": view.rivals, "asks_for": view.next_pass and view.next_pass.asked}
    yield Found(Role.HOLDS, facts, commands=commands, wants=view.wants)


@duplicate.also(scopes.MANIFEST)
def as_written(manifest: Manifest) -> Iterator[Found]:
    """A ScaledObject brings an HPA of its own, unless it takes one over."""
    if (view := manifest.scaling) is None:
        return
    alike = [each for each in manifest.others if each.scaling and each.scaling.workload_ref == view.workload_ref]
    adopted = {each.at("spec", "advanced", "horizontalPodAutoscalerConfig", "name") for each in alike}
    own = [
        e.ref
        for e in alike
        if e.ref.kind != kinds.HPA.name or not (e.ref.name in adopted or e.at("metadata", "ownerReferences"))
    ]
    if manifest.ref in own and (rivals := [each.name for each in dict.fromkeys(own) if each != manifest.ref]):
        facts = {"hpa": manifest.ref.name, "rivals": rivals, "asks_for": None, "count": None}
        yield Found(Role.HOLDS, facts | {"at": ("spec", "scaleTargetRef")})
