from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.controllers.hpa.proposals import propose
from playbooks.controllers.hpa.readings import PodLoad
from playbooks.fixes.kinds.pod_delete import deleting
from playbooks.model import Pod
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.views.workload.metric import MeasuredMetric

FIRST_SAMPLE = timedelta(minutes=2)  # a new pod's first sample takes about two scrapes


@rule(
    "hpa.unmeasured-pods",
    applies_to=scopes.METRIC_DISTORTION,
    rank=Rank.METRIC_FAULT + 4,
    supersedes=[hides(scopes.METRIC_LEVEL)],
)
def unmeasured_pods(measured: MeasuredMetric) -> Iterator[Found]:
    """Before it scales down, the controller takes each pod without a metric to be fully busy. That is a wait while
    those pods are under two minutes old.
    """
    load, pods, view = measured.reading, measured.census.unmeasured, measured.view
    if not isinstance(load, PodLoad) or not pods or measured.proposal.ratio >= 1:
        return
    live = [pod for pod in pods if not pod.is_finished]
    # Once mended, finished pods are gone and live ones look like the rest.
    count = load.counted + len(live)
    mended = replace(
        load,
        counted=count,
        usage=load.usage * count // load.counted,
        requested=load.requested * count // load.counted,
        unmeasured_requests=(),
    )
    without = propose(measured.metric, mended, measured.next_pass.standing).replicas
    if without >= min(measured.proposal.replicas, measured.next_pass.current):
        return
    finished = [pod for pod in pods if pod.is_finished]
    facts = {
        "finished": [pod.name for pod in finished],
        "running": [pod.name for pod in live],
        "nodes": sorted({pod.spec.node_name for pod in live if pod.spec.node_name}),
        "filled_value": wording.figure(measured.metric, measured.proposal.filled_value or 0),
        "measured_asks_for": without,
    }
    ends_at = None if finished else first_samples_due(live, view.world.now)
    role = Role.WAITS if ends_at else Role.HOLDS
    edits = [deleting(finished)]
    yield Found(role, measured.facts | facts, edits=edits, ends_at=ends_at)


def first_samples_due(pods: list[Pod], now: datetime) -> datetime | None:
    due = [pod.status.start_time + FIRST_SAMPLE for pod in pods if pod.status.start_time]
    return max(due) if due and len(due) == len(pods) and min(due) > now else None
