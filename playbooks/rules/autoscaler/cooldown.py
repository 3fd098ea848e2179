import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.node.view import NodeView

DEFAULTS = {"add": 600, "failure": 180, "delete": 0}
LONG_SECONDS = 1200
_LAST_SCALE_UP = re.compile(r"lastScaleUpTime=(\S+ \d\d:\d\d:\d\d)\S* ([+-]\d{4})")
_GREW = re.compile(r"Scale-up: (?:setting )?group (\S+) size")


@rule("autoscaler.cooldown", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.UNDER_WAY + 3)
def cooldown(view: NodeView) -> Iterator[Found]:
    """Cluster Autoscaler pauses scale-down after a scale-up, a failure or a removal. The pause covers every group,
    unless a flag says otherwise.
    """
    if (autoscaler := view.autoscaler) is None:
        return
    own, pause = view.group.group.name if view.group else None, latest_pause(view, autoscaler)
    if pause and pause[0] > view.world.now:
        ends_at, cause, time, group, seconds = pause
        flag = f"scale-down-delay-after-{cause}"
        facts = {
            "cause": cause,
            "at": time,
            "group": group,
            "seconds": seconds,
            "flag": flag,
            "is_other": group not in ("", own),
        }
        is_long = cause == "add" and seconds >= LONG_SECONDS
        edits = [SetFlag(flag, wording.go_duration(DEFAULTS[cause]))] if is_long else []
        yield Found(Role.WAITS, facts, subject=autoscaler.ref, edits=edits, ends_at=ends_at)


def latest_pause(view: NodeView, autoscaler: Autoscaler) -> tuple[datetime, str, datetime, str, int] | None:
    """Its end, which may have passed; its cause; and that one's time, group and delay."""
    is_local = autoscaler.flags.switch("scale-down-delay-type-local", False)
    own, pauses = view.group.group.name if view.group else None, []
    for cause, time, group in _happenings(view, autoscaler):
        seconds = autoscaler.flags.seconds(f"scale-down-delay-after-{cause}", DEFAULTS[cause])
        if not is_local or not own or group == own or (not group and cause != "add"):
            pauses.append((time + timedelta(seconds=seconds), cause, time, group, seconds))
    return max(pauses, default=None)


def _happenings(view: NodeView, autoscaler: Autoscaler) -> Iterator[tuple[str, datetime, str]]:
    now, log = view.world.now, autoscaler.log
    yield from _among((e.reason, e.last_seen or now, e.message) for e in (*autoscaler.events, *view.events))
    yield from view.world.derived("scale-ups", lambda: set(_among(("", line.time, line.text) for line in log)))
    for standing in autoscaler.status.node_groups if autoscaler.status else ():
        if standing.scale_up.status == "InProgress" and standing.scale_up.last_transition_time:
            yield "add", standing.scale_up.last_transition_time, standing.name


def _among(told: Iterable[tuple[str, datetime, str]]) -> Iterator[tuple[str, datetime, str]]:
    for reason, time, text in told:
        if grew := _GREW.search(text):
            yield "add", time, grew[1]
        elif "scaleDownInCooldown=true" in text and (last := _LAST_SCALE_UP.search(text)):
            with suppress(ValueError):
                yield "add", datetime.fromisoformat(last[1] + last[2]), ""
        elif reason == "ScaleDownFailed":
            yield "failure", time, ""
        elif reason in ("ScaleDown", "ScaleDownEmpty"):
            yield "delete", time, ""
