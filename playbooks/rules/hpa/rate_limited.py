from collections.abc import Iterator

from playbooks import wording
from playbooks.controllers.hpa.descent import policy_floor
from playbooks.fixes.kinds.hpa_set_behavior import SetPace
from playbooks.model.hpa import Policy
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.hpa.disagrees import disagreement
from playbooks.views.workload.pace import Pace, pace_of
from playbooks.views.workload.view import WorkloadView

BRISK = SetPace(percent=50, period_seconds=60)
SLOW_SECONDS = 300


@rule("hpa.rate-limited", applies_to=scopes.HPA_SCALE_DOWN, rank=Rank.UNDER_WAY + 1)
def rate_limited(view: WorkloadView) -> Iterator[Found]:
    """A scale-down policy lets only some replicas go in each period. The answer has each step."""
    pace = pace_of(view)
    if pace is None or disagreement(pace) or not is_rate_limited(pace):
        return
    scale_down, first, last = pace.next_pass.scale_down, pace.drops[0], pace.drops[-1]
    facts = {
        "asks_for": pace.wanted,
        "policies": [_describe(policy) for policy in scale_down.policies],
        "select": scale_down.select,
        "steps": [drop.replicas for drop in pace.drops],
        "next_at": pace.after(first.after_seconds),
    }
    edits = [BRISK] if last.after_seconds - pace.window_left > SLOW_SECONDS else []
    yield Found(Role.WAITS, facts, edits=edits, ends_at=pace.after(last.after_seconds))


def is_rate_limited(pace: Pace) -> bool:
    return pace.is_limited or policy_floor(pace.next_pass.scale_down, pace.next_pass.current, []) > pace.wanted


def _describe(policy: Policy) -> str:
    share = wording.plural(policy.value, "pod") if policy.type == "Pods" else f"{policy.value}%"
    return f"{share} every {wording.span(policy.period_seconds)}"
