import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.controllers.keda_cron import Window, window_of
from playbooks.fixes.kinds.keda_patch import RemoveKedaMarks, SetActivation
from playbooks.model import ScaledObject
from playbooks.model.fix import Edit
from playbooks.model.keda import COMPOSITE_METRIC, FORCE_ACTIVATION, Trigger
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.activity import are_pods_busy
from playbooks.views.workload.metric import MeasuredMetric, readings
from playbooks.views.workload.view import WorkloadView

LOOK_AHEAD = timedelta(days=8)  # windows that follow one another for this long always do
TRICKLE = 0.1  # of one replica's target
PROBE_TRAFFIC = 0.01  # likewise: no more than health checks make
# Transaction markers and the like leave these a lag that no consumer clears.
_STREAM = re.compile("kafka|pulsar|jetstream|streams|eventhub")
_QUEUE = re.compile("queue|rabbitmq|servicebus|pubsub|redis|activemq|ibmmq")


@rule("keda.active", applies_to=scopes.SCALED_OBJECT, rank=Rank.KEPT_BY_CONTROLLER)
def active(view: WorkloadView) -> Iterator[Found]:
    """An active trigger keeps KEDA from going idle. That is held when activation is forced, or when the pods aren't
    busy and the trigger is below a tenth of one replica's target (for a stream's lag, below the target). It is a
    wait during a cron window, and otherwise fine.
    """
    owner, count = view.scaled_object, view.replicas
    if owner is None or owner.is_frozen or owner.is_falling_back:
        return
    is_forced, floor = owner.is_marked(FORCE_ACTIVATION), owner.lowest_count
    if (count is not None and count <= floor) or (owner.status.condition("Active").is_false and not is_forced):
        return
    if window := _open_window(owner, count or floor + 1, view.world.now):
        kept = count or min(window.replicas, owner.spec.max_replica_count)
        facts = window._asdict() | {"cause": "cron", "floor": floor, "kept": kept}
        # With an HPA at hand, its own rule tells of that.
        facts["never_shrinks"] = view.hpa is None and floor > 0 and owner.forbids_scale_down
        ends_at = None if facts["never_shrinks"] else window.closes_at
        yield Found(Role.WAITS if ends_at else Role.HOLDS, facts, ends_at=ends_at)
    elif count is None or count > max(1, owner.spec.min_replica_count):
        return  # the HPA decides up here
    elif is_forced:
        facts = {"cause": "forced", "annotation": FORCE_ACTIVATION, "floor": floor}
        yield Found(Role.HOLDS, facts, edits=[RemoveKedaMarks((FORCE_ACTIVATION,))])
    elif owner.status.condition("Active").is_true and _external_triggers(owner, view.world.now):
        yield _active_trigger(view, owner, floor)


def is_made_up(measured: MeasuredMetric) -> bool:
    """A figure that KEDA invents to get a count, which says nothing about load."""
    owner = measured.view.scaled_object
    if owner is None or measured.metric.is_resource:
        return False
    trigger, now = owner.trigger_of(measured.metric), measured.view.world.now
    # A closed window reported 1 until July 2025, and 0 since.
    window = window_of(trigger, now) if trigger else None
    is_cron = window is not None and (not window.is_open or measured.proposal.ratio >= 1)
    if measured.metric.name == COMPOSITE_METRIC and measured.proposal.replicas <= measured.next_pass.current:
        is_cron = _open_window(owner, measured.next_pass.current, now) is not None
    health = owner.status.health.get(measured.metric.name)
    is_fallback = owner.is_falling_back and (health is None or health.status == "Failing")
    return is_fallback or is_cron


def _active_trigger(view: WorkloadView, owner: ScaledObject, floor: int) -> Found:
    lit = [each for each in readings(view) if not each.metric.is_resource and each.proposal.value > 0]
    lit = [each for each in lit if not is_made_up(each)]
    is_busy = are_pods_busy(view)
    is_real_work = bool(is_busy) or not all(_is_residue(owner, each, is_idle=is_busy is False) for each in lit)
    facts = {
        "cause": "trigger",
        "floor": floor,
        "triggers": sorted({trigger.type for trigger in _external_triggers(owner, view.world.now)}),
        "values": [f"{each.metric.label} is {wording.figure(each.metric, each.proposal.value)}" for each in lit],
        "targets": [wording.figure(each.metric, each.metric.target) for each in lit],
        "thresholds": [
            f"{key}: {str(value)[:40]}"
            for trigger in owner.spec.triggers
            for key, value in trigger.metadata.items()
            if key.startswith("activation")
        ],
    }
    edits: list[Edit] = []
    if len(lit) == 1 and not is_real_work and _can_wait(owner, lit[0]):
        edits = [SetActivation(lit[0].metric.key, -(-lit[0].proposal.value // 1000))]
    return Found(Role.EXPLAINS if is_real_work else Role.HOLDS, facts, edits=edits)


def _is_residue(owner: ScaledObject, measured: MeasuredMetric, *, is_idle: bool) -> bool:
    trigger, share = owner.trigger_of(measured.metric), measured.proposal.value / measured.metric.target
    return share < TRICKLE or (is_idle and share < 1 and trigger is not None and bool(_STREAM.search(trigger.type)))


def _can_wait(owner: ScaledObject, measured: MeasuredMetric) -> bool:
    """Messages wait for a consumer; behind any other trigger may be requests, which fail without a pod."""
    trigger, value = owner.trigger_of(measured.metric), measured.proposal.value
    is_backlog = trigger is not None and bool(_STREAM.search(trigger.type) or _QUEUE.search(trigger.type))
    return is_backlog or (value < 1000 and value <= PROBE_TRAFFIC * measured.metric.target)


def _external_triggers(owner: ScaledObject, now: datetime) -> list[Trigger]:
    """Those that can be active now, which leaves out a cron window that is closed."""
    windows = ((each, window_of(each, now)) for each in owner.triggers_in_force if not each.is_resource)
    return [each for each, window in windows if window is None or window.is_open]


def _open_window(owner: ScaledObject, count: int, now: datetime) -> Window | None:
    """One that asks for the present count, with the end of the last that takes over from it."""
    first = window = _longest_open(owner, count, now)
    while first and window and window.closes_at and window.closes_at < now + LOOK_AHEAD:
        if (following := _longest_open(owner, count, window.closes_at)) is None:
            return first._replace(closes_at=window.closes_at)
        window = following
    return first and first._replace(closes_at=None if window is not first else first.closes_at)


def _longest_open(owner: ScaledObject, count: int, time: datetime) -> Window | None:
    windows = filter(None, (window_of(each, time) for each in owner.triggers_in_force))
    asking = (each for each in windows if each.is_open and min(each.replicas, owner.spec.max_replica_count) >= count)
    return max(asking, key=lambda each: (each.closes_at is None, each.closes_at or time), default=None)
