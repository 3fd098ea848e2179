import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from playbooks import wording
from playbooks.model import or_empty
from playbooks.model.cluster import Event
from playbooks.model.pods import LONGEST_START
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.launch.pod import PodView
from playbooks.views.node.volumes import Volumes

FIRST_TRIES = timedelta(minutes=2)  # in which an address or a volume often fails once
_STARTING = ("ContainerCreating", "PodInitializing", "Pending", "not Ready")
# The scheduler counts nodes for each reason, except where it refuses the pod before it looks at any.
_ON_EVERY_NODE = re.compile(r"nodes are available: (?:\d+ (?=persistentvolumeclaim|pod has unbound))?([^\d\s].*)")
_PROGRESS = ("Pulling", "Pulled", "Created", "Started", "SuccessfulAttachVolume")
_BEING_MADE = re.compile(r"unbound immediate|waiting for|has no volume yet")


@rule("pods.cannot-start", applies_to=scopes.POD_ITSELF, rank=Rank.NO_ROOM_TO_GROW + 10, link="pods")
def cannot_start(view: PodView) -> Iterator[Found]:
    """No new node would help this pod. Either it has a node and doesn't become Ready there, or it is gated, or the
    scheduler refuses it everywhere, as for a missing volume claim. A start is a wait for 10 minutes, or for 2 once
    something has failed.
    """
    return _on_its_node(view) if view.pod.spec.node_name else _on_any_node(view)


def _on_its_node(view: PodView) -> Iterator[Found]:
    pod = view.pod
    warnings = [each for each in view.events if each.reason != "FailedScheduling" and _is_trouble(each)]
    if pod.trouble in _STARTING and view.events and view.events[-1].reason in _PROGRESS:
        warnings = []  # it has got past them
    facts = {"node": pod.spec.node_name, "trouble": pod.trouble, "said": warnings[-1].message if warnings else None}
    since = max(filter(None, [pod.metadata.creation_timestamp, *_transitions(view)]), default=None)
    is_failing = pod.trouble not in _STARTING or any(each.reason != "Unhealthy" for each in warnings)
    due = since + (FIRST_TRIES if is_failing else LONGEST_START) if since else None
    yield _found(view, facts, None if pod.is_crashing else due)


def _on_any_node(view: PodView) -> Iterator[Found]:
    if node := view.pod.status.nominated_node_name:
        # No autoscaler acts for a pod that the scheduler is making room for.
        ends = [each.metadata.deletion_timestamp for each in or_empty(view.world.pods_on(node))]
        if due := max(filter(None, ends), default=None):
            yield _found(
                view,
                {"node": None, "trouble": f"the pods that it preempts on {node} have yet to stop", "said": None},
                due + FIRST_TRIES,
            )
            return
    faults = [each.fault for each in Volumes(view.world).mounts(view.pod) if each.fault]
    refusal = _ON_EVERY_NODE.search(view.schedulers_verdict)
    if view.pod.status.condition("PodScheduled").reason == "SchedulingGated":
        faults = ["it has schedulingGates, which their owner must remove"]
    if fault := faults[0] if faults else refusal and refusal[1].rstrip(". "):
        created = view.pod.metadata.creation_timestamp
        due = created + FIRST_TRIES if created and _BEING_MADE.search(fault) else None
        yield _found(view, {"node": None, "trouble": fault, "said": None}, due)


def _found(view: PodView, facts: dict[str, str | None], due: datetime | None) -> Found:
    if due and view.world.now < due:
        return Found(Role.WAITS, facts, ends_at=due)
    return Found(Role.HOLDS, facts, commands=[wording.kubectl("describe", view.ref)])


def _is_trouble(event: Event) -> bool:
    return event.is_warning or event.reason.startswith(("Failed", "BackOff"))


def _transitions(view: PodView) -> list[datetime | None]:
    status = view.pod.status
    return [status.start_time, *(status.condition(name).last_transition_time for name in ("PodScheduled", "Ready"))]
