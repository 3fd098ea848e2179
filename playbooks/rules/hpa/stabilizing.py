from collections.abc import Iterator

from playbooks.fixes.kinds.hpa_set_behavior import SetWindow
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.hpa.disagrees import disagreement
from playbooks.rules.hpa.rate_limited import is_rate_limited
from playbooks.views.workload.pace import pace_of
from playbooks.views.workload.view import WorkloadView

USUAL_WINDOW = 300


@rule("hpa.stabilizing", applies_to=scopes.HPA_SCALE_DOWN, rank=Rank.UNDER_WAY)
def stabilizing(view: WorkloadView) -> Iterator[Found]:
    """The stabilization window is running: the controller keeps the highest count that it recommended within it."""
    pace = pace_of(view)
    if pace is None or disagreement(pace) or (not pace.window_left and is_rate_limited(pace)):
        return
    window, last = pace.window, pace.drops[-1]
    facts = {
        "asks_for": pace.wanted,
        "window": window,
        "sampled_since": pace.sampled_since,
        "final": last.replicas,
        "final_at": pace.after(last.after_seconds),
    }
    edits = [SetWindow(USUAL_WINDOW)] if window > USUAL_WINDOW else []
    yield Found(Role.WAITS, facts, edits=edits, ends_at=pace.after(pace.window_left))
