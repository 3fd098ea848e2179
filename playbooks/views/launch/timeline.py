"""One launch's stages against the timers that it runs against."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.model import LAUNCH_WAIT, or_empty
from playbooks.model.report import Moment, Timeline
from playbooks.views.launch.attempts import Attempt, expects_gpu
from playbooks.views.launch.view import LaunchView


def timeline(launches: LaunchView) -> Timeline | None:
    """Of the launch that tells the most: one that was cut short, else one that isn't up, else the latest."""
    waiting = [each for each in launches.attempts if each.member and each.member.lifecycle_state == LAUNCH_WAIT]
    unfinished = [each for each in launches.present if launches.sees_nodes and not each.is_up]
    candidates = [
        *launches.killed[:1],
        *reversed(unfinished),
        *reversed(waiting),
        *launches.lost[:1],
        *launches.attempts,
    ]
    attempt = next((each for each in candidates if each.requested_at and launches.only in ("", each.instance_id)), None)
    remarks = tuple(_remarks(launches))
    if attempt is None:
        return Timeline("", (), remarks) if remarks else None
    moments = [*_stages(launches, attempt), *_timers(launches, attempt)]
    dated = sorted((each for each in moments if each.time), key=lambda each: each.time or launches.view.world.now)
    return Timeline(attempt.instance_id, (*dated, *(each for each in moments if not each.time)), remarks)


def _stages(launches: LaunchView, attempt: Attempt) -> Iterator[Moment]:
    missed = "not yet" if attempt.is_present else "never"
    state = attempt.member.lifecycle_state if attempt.member else ""
    yield Moment(attempt.requested_at, "requested")
    yield Moment(attempt.running_at, "running")
    if attempt.in_service_at or attempt.launch or state != "InService":
        yield Moment(attempt.in_service_at, "in service" if attempt.in_service_at else f"in service: {missed}")
    if node := attempt.node:
        yield Moment(attempt.registered_at, f"registered as {node.name}")
        yield Moment(attempt.ready_at, "Ready" if node.is_ready else "Ready: no")
        if expects_gpu(node):
            yield Moment(None, "GPU advertised: yes" if node.gpus else "GPU advertised: no")
    elif launches.sees_nodes and (attempt.is_present or attempt in launches.given_up):
        yield Moment(None, f"registered: {missed}")
    if attempt.ended_at:
        enders = {"the health check": launches.killed, "the autoscaler": launches.given_up}
        by = next((who for who, ended in enders.items() if attempt in ended), "")
        yield Moment(attempt.ended_at, f"ended by {by}" if by else "ended")


def _timers(launches: LaunchView, attempt: Attempt) -> Iterator[Moment]:
    view, group = launches.view, launches.view.group

    def timer(name: str, start: datetime | None, seconds: int, has_fired: bool, is_met: bool) -> Iterator[Moment]:
        if start is None:
            return
        end = start + timedelta(seconds=seconds)
        unfired = "still running" if end > view.world.now and not is_met else "no effect"
        outcome = "FIRED" if has_fired else unfired
        yield Moment(end, f"{name} ends ({wording.span(seconds)}): {outcome}", is_timer=True, has_fired=has_fired)

    has_passed = attempt.in_service_at is not None or not attempt.is_present
    for hook in view.hooks(LAUNCH_WAIT):
        has_fired = attempt.launch is not None and attempt.launch.timed_out_on_hook
        yield from timer(f"hook {hook.name}", attempt.running_at, hook.heartbeat_timeout, has_fired, has_passed)
    is_gone, since = not attempt.is_present, attempt.in_service_at
    yield from timer("health-check grace", since, group.health_check_grace_period, attempt in launches.killed, is_gone)
    if group.warmup and or_empty(view.policies):
        yield from timer("warm-up", since, group.warmup, has_fired=False, is_met=is_gone)
    if view.autoscaler:
        allowed = launches.provision_seconds
        has_fired = (attempt.boot_seconds or (0 if attempt.is_up else attempt.age or 0)) > allowed
        has_fired = has_fired and (attempt.is_present or attempt in launches.given_up)
        yield from timer(
            "autoscaler's provision time", attempt.requested_at, allowed, has_fired, is_gone or attempt.is_up
        )


def _remarks(launches: LaunchView) -> Iterator[str]:
    view = launches.view
    if launches.backoff:
        end, is_exact = launches.backoff
        when = wording.moment(end, view.world.now)
        bound = f"until {when}" if is_exact else f"for 5 to 30 minutes, so until {when} at the latest"
        yield f"Cluster Autoscaler leaves {view.group.name} out of scale-ups {bound}."
    if view.autoscaler and view.autoscaler.said("Failed to find readiness information", view.group.name):
        yield (
            '"Failed to find readiness information" in its log means only that it expected a node of this group '
            "and knew of none yet. It says nothing about readiness probes."
        )
