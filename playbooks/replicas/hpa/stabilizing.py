from collections.abc import Iterator

from playbooks.model.edits import SetWindow
from playbooks.model.report import Finding, Role
from playbooks.replicas.findings import finding
from playbooks.replicas.hpa.disagrees import disagreement
from playbooks.replicas.hpa.rate_limited import is_rate_limited
from playbooks.views.workload.pace import pace_of
from playbooks.views.workload.view import WorkloadView

USUAL_WINDOW = 300


def stabilizing(view: WorkloadView) -> Iterator[Finding]:
    """The controller keeps the highest recommendation of its window. When that was made, only samples can tell."""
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
    yield finding(view, "hpa.stabilizing", Role.WAITS, facts, edits=edits, ends_at=pace.after(pace.window_left))
