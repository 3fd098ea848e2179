from collections.abc import Iterator

from playbooks.fixes.kinds.hpa_set_behavior import EnableScaleDown
from playbooks.model.keda import PAUSED_SCALE_IN
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.manifest import Manifest
from playbooks.views.workload.view import WorkloadView


@rule("hpa.scale-down-disabled", applies_to=scopes.HPA_SCALE_DOWN, rank=Rank.KEPT_BY_CONTROLLER + 4)
def scale_down_disabled(view: WorkloadView) -> Iterator[Found]:
    """The HPA's `selectPolicy` for scale-down is `Disabled`. Its status shows that as an ordinary rate limit."""
    next_pass, owner = view.next_pass, view.scaled_object
    if next_pass is None or not next_pass.scale_down.is_disabled or (owner and owner.is_marked(PAUSED_SCALE_IN)):
        return
    role = Role.HOLDS if next_pass.current > next_pass.minimum else Role.NOTE
    facts = {"asks_for": None if next_pass.asked is None else next_pass.within_bounds(next_pass.asked)}
    yield Found(role, facts, edits=[EnableScaleDown()])


@scale_down_disabled.also(scopes.MANIFEST)
def as_written(manifest: Manifest) -> Iterator[Found]:
    """Nobody writes that by accident, so it is a warning."""
    for start in (("spec",), ("spec", "advanced", "horizontalPodAutoscalerConfig")) if manifest.scaling else ():
        if manifest.at(*(at := (*start, "behavior", "scaleDown", "selectPolicy"))) == "Disabled":
            yield Found(Role.NOTE, {"asks_for": None, "count": 0, "at": at})
