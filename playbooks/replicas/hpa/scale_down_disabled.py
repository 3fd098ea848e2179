from collections.abc import Iterator

from playbooks.model.edits import EnableScaleDown
from playbooks.model.keda import PAUSED_SCALE_IN
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.views.workload.view import WorkloadView


def scale_down_disabled(view: WorkloadView) -> Iterator[Finding]:
    """The status shows this as an ordinary rate limit; only the spec tells."""
    next_pass, owner = view.next_pass, view.scaled_object
    if next_pass is None or not next_pass.scale_down.is_disabled or (owner and owner.is_marked(PAUSED_SCALE_IN)):
        return
    role = Role.HOLDS if next_pass.current > next_pass.minimum else Role.NOTE
    facts = {"asks_for": None if next_pass.asked is None else next_pass.within_bounds(next_pass.asked)}
    yield finding(view, "hpa.scale-down-disabled", role, facts, edits=[EnableScaleDown()])
