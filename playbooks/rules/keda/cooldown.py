from collections.abc import Iterator
from datetime import timedelta

from playbooks.fixes.kinds.keda_patch import SetCooldown
from playbooks.model.keda import DEFAULT_COOLDOWN, FORCE_ACTIVATION
from playbooks.rules import Found, Rank, Role, demotes, rule, scopes
from playbooks.views.workload.view import WorkloadView


@rule(
    "keda.cooldown",
    applies_to=scopes.SCALED_OBJECT,
    rank=Rank.KEPT_BY_CONTROLLER + 1,
    supersedes=[
        demotes(
            scopes.METRIC_DISTORTION, scopes.METRIC_LEVEL, scopes.HPA_SCALE_DOWN, scopes.HPA_BOUNDS, when=Role.WAITS
        )
    ],
)
def cooldown(view: WorkloadView) -> Iterator[Found]:
    """No trigger is active, and KEDA waits before it goes to zero. It will do that whatever the HPA wants."""
    owner, count, now = view.scaled_object, view.replicas, view.world.now
    # An idle count above zero never lasts, which keda.misconfigured reports.
    if owner is None or owner.idle_count != 0 or not count:
        return
    is_stopped = owner.pauses or owner.has_trigger_error or owner.is_falling_back or owner.is_marked(FORCE_ACTIVATION)
    if is_stopped or owner.status.condition("Ready").is_false or not owner.status.condition("Active").is_false:
        return
    last_active = owner.status.last_active_time
    period = owner.spec.cooldown_period if last_active else owner.spec.initial_cooldown_period
    ends_at = (last_active or owner.metadata.creation_timestamp or now) + timedelta(seconds=period)
    is_overdue = now > ends_at + timedelta(seconds=2 * owner.spec.polling_interval + 60)
    facts = {
        "setting": "cooldownPeriod" if last_active else "initialCooldownPeriod",
        "period": period,
        "last_active": last_active,
    }
    edits = [SetCooldown(DEFAULT_COOLDOWN)] if period > DEFAULT_COOLDOWN and not is_overdue else []
    role = Role.HOLDS if is_overdue else Role.WAITS
    yield Found(role, facts, edits=edits, ends_at=ends_at)
