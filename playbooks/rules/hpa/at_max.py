from collections.abc import Iterator
from datetime import timedelta

from playbooks.controllers.hpa.descent import SYNC_SECONDS
from playbooks.fixes.kinds.hpa_set_bounds import RaiseMaximum
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.rules.hpa.load import is_no_real_load
from playbooks.views.workload.metric import MeasuredMetric
from playbooks.views.workload.view import WorkloadView


@rule("hpa.at-max", applies_to=scopes.HPA_BOUNDS, rank=Rank.SIZE + 1)
def at_max(view: WorkloadView) -> Iterator[Found]:
    """The maximum gives the count. That is held if real load asks for more, since the service is then short of
    replicas. A count above the maximum is a wait, or held if the controller can't scale the workload.
    """
    next_pass = view.next_pass
    if next_pass is None or view.hpa is None:
        return
    able = view.hpa.status.condition("AbleToScale")
    facts = {"maximum": next_pass.maximum, "asks_for": next_pass.asked, "error": able.message if able.is_false else ""}
    if next_pass.current > next_pass.maximum and able.is_false:
        yield Found(Role.HOLDS, facts)
    elif next_pass.current > next_pass.maximum:
        ends_at = view.world.now + timedelta(seconds=SYNC_SECONDS)
        yield Found(Role.WAITS, facts, ends_at=ends_at)


@at_max.also(scopes.HPA_BOUNDS, unless=lambda found: bool(at_max.among(found)))
def capped(view: WorkloadView) -> Iterator[Found]:
    """By a metric that is distorted, and has a finding of its own."""
    next_pass = view.next_pass
    if next_pass and not next_pass.is_contested and (next_pass.asked or 0) > next_pass.maximum:
        yield Found(Role.EXPLAINS, {"maximum": next_pass.maximum, "asks_for": next_pass.asked})


@at_max.also(scopes.REAL_LOAD, unless=is_no_real_load, template="hpa/at_max_starved.jinja")
def starved(measured: MeasuredMetric) -> Iterator[Found]:
    next_pass, asked = measured.next_pass, measured.proposal.replicas
    if asked <= next_pass.maximum:
        return
    # Where another metric asks for more, that one would take whatever a higher maximum allows.
    edits = [RaiseMaximum(min(asked, 2 * next_pass.maximum))] if asked == next_pass.asked else []
    yield Found(Role.HOLDS, measured.facts | {"maximum": next_pass.maximum}, edits=edits, wants=Wants.MORE)
