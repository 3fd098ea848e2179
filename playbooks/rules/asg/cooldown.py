from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.model.aws.scaling import Policy
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.group.policies import PolicyStatus, asking_for_less, deciding_policies
from playbooks.views.group.view import GroupView
from playbooks.views.launch.attempts import attempts_of
from playbooks.views.launch.boot_time import BootTime, measured

NEXT_EVALUATION = timedelta(minutes=3)
LONG_WARMUP = 900
USUAL_WARMUP = 300


@rule("asg.cooldown", applies_to=scopes.GROUP_SIZE, rank=Rank.SCALING_POLICY + 3)
def cooldown(view: GroupView) -> Iterator[Found]:
    """A policy asks for less. A simple one waits for its cooldown, and the others wait for new instances to warm up."""
    if (statuses := deciding_policies(view)) is None:
        return
    waits = [(*_wait(view, status.policy, statuses), status) for status in asking_for_less(statuses)]
    if not waits:
        return
    now = view.world.now
    ends_at, facts, status = min(waits, key=lambda wait: wait[0] or now)
    fired = status.firing.state_updated_timestamp if status.firing else None
    facts |= {"policy": status.policy.name, "alarm": status.firing.name if status.firing else ""}
    if ends_at and ends_at > now:
        edits = [_shorter(view, facts["seconds"])] if facts["cause"] == "warmup" else []
        yield Found(Role.WAITS, facts, edits=edits, ends_at=ends_at)
    elif any(each.is_open for each in view.activities[:10]):
        yield Found(Role.WAITS, facts | {"cause": "activity"})
    elif (due := max(filter(None, [ends_at, fired]), default=None)) and now < due + NEXT_EVALUATION:
        yield Found(Role.WAITS, facts | {"cause": "due"}, ends_at=due + NEXT_EVALUATION)


def _wait(view: GroupView, policy: Policy, statuses: Sequence[PolicyStatus]) -> tuple[datetime | None, dict[str, Any]]:
    group = view.group
    if policy.is_simple:
        last = next((each for each in view.activities if each.end_time and each.says("triggered policy")), None)
        # The cooldown is that of the policy that acted last.
        simple = (each.policy for each in statuses if each.policy.is_simple)
        acted = next((each for each in simple if last and last.says(f"triggered policy {each.name} ")), policy)
        choices = [(f"the Cooldown of {acted.name}", acted.cooldown), ("DefaultCooldown", group.default_cooldown)]
    else:
        last = next(
            (each for each in view.activities if each.is_launch and (each.is_successful or each.is_warming_up)), None
        )
        choices = [
            (f"the EstimatedInstanceWarmup of {policy.name}", policy.estimated_instance_warmup),
            ("DefaultInstanceWarmup", group.warmup),
            ("DefaultCooldown", group.default_cooldown),
        ]
    setting, seconds = next((name, value) for name, value in choices if value is not None)
    since = last.end_time if last else None
    if last and not policy.is_simple:
        since = last.in_service_at(seconds)
    facts = {
        "cause": "cooldown" if policy.is_simple else "warmup",
        "setting": setting,
        "seconds": seconds,
        "since": since,
    }
    return since + timedelta(seconds=seconds) if since else None, facts


def _shorter(view: GroupView, seconds: int) -> SetTimer | None:
    if seconds <= USUAL_WARMUP:
        return None
    attempts = attempts_of(view)
    latest = next((each for each in attempts if each.is_present), None)
    finished = latest.log.finished_at if latest and latest.log and not latest.log.error else None
    boot = measured(attempts) or (BootTime(round(finished), latest.instance_id, False) if latest and finished else None)
    if boot is None:
        return SetTimer("warmup", USUAL_WARMUP, is_guess=True) if seconds >= LONG_WARMUP else None
    wanted = max(boot.with_margin, USUAL_WARMUP)
    return SetTimer("warmup", wanted, boot.seconds) if 2 * wanted <= seconds else None
