from collections.abc import Iterator

from playbooks import wording
from playbooks.model.keda import PAUSED_SCALE_OUT
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.rules.hpa.load import is_no_real_load
from playbooks.views.workload.metric import MeasuredMetric


@rule(
    "hpa.scale-up-disabled",
    applies_to=scopes.REAL_LOAD,
    rank=Rank.KEPT_BY_CONTROLLER + 6,
    unless=is_no_real_load,
)
def scale_up_disabled(measured: MeasuredMetric) -> Iterator[Found]:
    """Real load asks for more replicas, and the HPA's scale-up has `selectPolicy: Disabled`."""
    view, next_pass = measured.view, measured.next_pass
    is_disabled = view.hpa and view.hpa.spec.behavior and view.hpa.spec.behavior.scale_up.select_policy == "Disabled"
    is_kedas_doing = view.scaled_object and view.scaled_object.is_marked(PAUSED_SCALE_OUT)
    if is_disabled and not is_kedas_doing and next_pass.within_bounds(measured.proposal.replicas) > next_pass.current:
        edit = wording.kubectl("edit", view.world.ref(view.scaled_object) if view.scaled_object else view.scaler_ref)
        yield Found(Role.HOLDS, measured.facts, commands=[edit], wants=Wants.MORE)
