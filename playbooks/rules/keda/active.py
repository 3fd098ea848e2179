import re
from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from playbooks import wording
from playbooks.fixes.kinds.keda_patch import RemoveKedaMarks, SetActivation
from playbooks.model import ScaledObject
from playbooks.model.fix import Edit
from playbooks.model.keda import FORCE_ACTIVATION, Trigger
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.workload.activity import are_pods_busy
from playbooks.views.workload.metric import MeasuredMetric, readings
from playbooks.views.workload.view import WorkloadView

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
    if owner is None or owner.is_frozen or owner.is_falling_back or count is None:
        return
    is_forced = owner.is_marked(FORCE_ACTIVATION)
    floor = owner.lowest_count
    if count <= floor or not (is_forced or owner.status.condition("Active").is_true):
        return
    if window := _open_window(owner, count, view.world.now):
        facts = {"cause": "cron", "end": str(window[0].metadata["end"]), "floor": floor}
        yield Found(Role.WAITS, facts, ends_at=window[1])
    elif count > max(1, owner.spec.min_replica_count):
        return  # the HPA decides up here
    elif is_forced:
        facts = {"cause": "forced", "annotation": FORCE_ACTIVATION, "floor": floor}
        yield Found(Role.HOLDS, facts, edits=[RemoveKedaMarks((FORCE_ACTIVATION,))])
    elif not all(trigger.is_resource for trigger in owner.spec.triggers):
        yield _active_trigger(view, owner, floor)


def is_made_up(measured: MeasuredMetric) -> bool:
    """A figure that KEDA invents to get a count, which says nothing about load."""
    owner = measured.view.scaled_object
    if owner is None or measured.metric.is_resource:
        return False
    trigger = owner.trigger_of(measured.metric)
    is_cron = trigger is not None and trigger.type == "cron" and measured.proposal.ratio >= 1
    health = owner.status.health.get(measured.metric.name)
    is_fallback = owner.is_falling_back and (health is None or health.status == "Failing")
    return is_fallback or (is_cron and bool(_open_window(owner, measured.next_pass.current, measured.view.world.now)))


def _active_trigger(view: WorkloadView, owner: ScaledObject, floor: int) -> Found:
    lit = [each for each in readings(view) if not each.metric.is_resource and each.proposal.value > 0]
    is_busy = are_pods_busy(view)
    is_real_work = bool(is_busy) or not all(_is_residue(owner, each, is_idle=is_busy is False) for each in lit)
    facts = {
        "cause": "trigger",
        "floor": floor,
        "triggers": sorted({trigger.type for trigger in owner.spec.triggers if not trigger.is_resource}),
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


def _open_window(owner: ScaledObject, count: int, now: datetime) -> tuple[Trigger, datetime] | None:
    """The cron trigger that asks for the present count, and when its window closes."""
    windows = []
    for trigger in (each for each in owner.spec.triggers if each.type == "cron"):
        try:
            local = now.astimezone(ZoneInfo(str(trigger.metadata["timezone"])))
            schedules = (str(trigger.metadata[key]).replace("?", "*") for key in ("start", "end"))
            start, end = (next(CronSim(schedule, local)) for schedule in schedules)
            wanted = min(int(trigger.metadata["desiredReplicas"]), owner.spec.max_replica_count)
        except (CronSimError, KeyError, OSError, StopIteration, TypeError, ValueError):
            continue  # the figure then counts as plain load
        if end < start and wanted >= count:
            windows.append((trigger, end.astimezone(UTC)))
    return max(windows, key=lambda window: window[1], default=None)
