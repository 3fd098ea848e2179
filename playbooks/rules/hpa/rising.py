from collections.abc import Iterator
from dataclasses import replace

from playbooks import wording
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.rules.hpa.load import is_no_real_load
from playbooks.views.workload.metric import MeasuredMetric
from playbooks.views.workload.pace import SLACK

FAR_BEHIND = 2  # times the present count


@rule(
    "hpa.rising",
    applies_to=scopes.REAL_LOAD,
    rank=Rank.UNDER_WAY + 5,
    unless=lambda found: is_no_real_load(found) or any(each.role is Role.HOLDS for each in found),
)
def rising(measured: MeasuredMetric) -> Iterator[Found]:
    """Real load asks for more replicas, and a scale-up policy or window slows the HPA, or the load asks for more than
    double. It is held if the controller saw the same figures, gives no reason, and added nothing.
    """
    view, next_pass, hpa = measured.view, measured.next_pass, measured.view.hpa
    wanted = next_pass.within_bounds(measured.proposal.replicas)
    if hpa is None or wanted <= next_pass.current or wanted != next_pass.replicas:
        return
    able, limited = hpa.status.condition("AbleToScale"), hpa.status.condition("ScalingLimited")
    reason = next((each for each in (limited, able) if each.reason in ("ScaleUpLimit", "ScaleUpStabilized")), None)
    facts = measured.facts | {"wanted": wanted, "said": reason.message if reason else None}
    policies = hpa.spec.behavior.scale_up.policies if hpa.spec.behavior else ()
    facts["is_by_percent"] = next_pass.current == 0 and {each.type for each in policies} == {"Percent"}
    if facts["is_by_percent"]:
        yield Found(Role.HOLDS, facts, wants=Wants.MORE)
    elif reason is None and able.reason == "ReadyForNewScale" and _controller_saw_it(measured):
        yield Found(Role.HOLDS, facts, commands=[wording.kubectl("describe", view.scaler_ref)], wants=Wants.MORE)
    elif reason or wanted > FAR_BEHIND * next_pass.current:
        yield Found(Role.WAITS, facts, wants=Wants.MORE)


def _controller_saw_it(measured: MeasuredMetric) -> bool:
    next_pass, reader = measured.next_pass, measured.view.reader
    if reader is None or reader.hpa.reported_replicas != next_pass.current or next_pass.since_rescale <= SLACK:
        return False
    then = replace(next_pass, gauges=tuple(reader.reported_gauge(gauge.metric) for gauge in next_pass.gauges)).replicas
    # Pods that are starting damp a rise, and the status doesn't show them, so only a clear gap counts.
    return then is not None and then > FAR_BEHIND * next_pass.current
