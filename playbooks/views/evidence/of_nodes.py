"""What Cluster Autoscaler or Karpenter has lately said against removing a node."""

import re
from collections.abc import Iterator
from datetime import timedelta

from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT
from playbooks.model import Unread
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event
from playbooks.views.autoscaler.karpenter import karpenter_log
from playbooks.views.autoscaler.logs import mentions, repeated_error
from playbooks.views.autoscaler.loop import UNNEEDED_TAINT
from playbooks.views.evidence.reassurance import Objection, Reassurance, is_recent, is_since
from playbooks.views.node.view import NodeView

AUTOSCALER_REPEATS = timedelta(minutes=10)  # it looks at an unremovable node again after five
KARPENTER_REPEATS = timedelta(minutes=20)  # it repeats Unconsolidatable after fifteen
_REFUSING = re.compile(r"cannot|can't|couldn't|\bnot\b|\bno\b|unremovable|skip|fail|refus|block|unable|ignor", re.I)
_NOT_A_REFUSAL = re.compile(r"currently being deleted|ignoring.{0,40}(daemon|mirror)", re.IGNORECASE)
_BLOCKING_POD = re.compile(r"(?:present: |to move )(\S+)|(\S+) is not replicated")
_NO_ROOM = re.compile(r"can reschedule only|find place for|no place to move", re.IGNORECASE)
# The next attempt may well succeed after one of these.
_PASSING = re.compile(
    r"timeout|timed out|new pods got scheduled|throttl|rate exceeded|has been modified|ResourceContention|in progress"
    r"|too many requests|disruption budget|failed to drain",
    re.IGNORECASE,
)
_KARPENTERS_REFUSALS = ("DisruptionBlocked", "Unconsolidatable")
_KARPENTERS_PROGRESS = ("FailedDraining", "AwaitingVolumeDetachment", "TerminationGracePeriodExpiring")
_ENDS_BY_ITSELF = re.compile(r"nominated|is deleting|marked for deletion|already being disrupted", re.IGNORECASE)
_SAME_AS_A_WAIT = {"karpenter.budget": "allowed disruptions", "karpenter.not-initialized": "initialized"}


def objections(answer: Reassurance[NodeView]) -> Iterator[Objection]:
    """No refusal to remove a node contradicts that it is needed."""
    if not answer.is_fine:
        yield from _of_karpenter(answer) if answer.view.is_karpenters else _of_cluster_autoscaler(answer)


def latest_verdict(view: NodeView) -> LogLine | None:
    """The autoscaler's last line that is about this node, and not one that names it as a pod's destination."""
    lines = view.autoscaler.lines_about(view.node.name) if view.autoscaler else []
    subject = re.compile(
        rf"(?i:(?:[\w -]{{1,20}}: )?(?:skipp\w+ )?(?:unready )?(?:node )?)\"?{re.escape(view.node.name)}\b"
    )
    return next((line for line in reversed(lines) if line.is_error or subject.match(line.message)), None)


def _of_cluster_autoscaler(answer: Reassurance[NodeView]) -> Iterator[Objection]:
    view = answer.view
    # Marking the node, or starting to remove it, is a later verdict.
    progress = view.marked_at(UNNEEDED_TAINT), view.leaving_since if view.is_leaving else None
    said = []
    if (line := latest_verdict(view)) and _is_refusal(line):
        said.append(Objection.of_line(line))
    said += (Objection.of_event("Cluster Autoscaler", each) for each in view.events if _is_failure(each))
    if view.autoscaler and not view.is_leaving:
        failures = (each for each in view.autoscaler.lines_about("Failed") if "to scale down" in each.message)
        if error := repeated_error(failures, view.world.now):
            said.append(Objection.of_line(error.latest))
    for each in said:
        is_current = is_recent(view.world, each.at, AUTOSCALER_REPEATS) and is_since(each.at, *progress)
        if is_current and not _is_explained(answer, each.said) and not _is_mended(view, each.said):
            yield each


def _is_refusal(line: LogLine) -> bool:
    if line.is_error:
        return not _PASSING.search(line.message)
    return bool(_REFUSING.search(line.message)) and not _NOT_A_REFUSAL.search(line.message)


def _is_failure(event: Event) -> bool:
    is_warning = event.reason == "ScaleDownFailed" or (event.is_warning and event.author == "cluster-autoscaler")
    return is_warning and not _PASSING.search(event.message)


def _is_explained(answer: Reassurance[NodeView], said: str) -> bool:
    codes = {each.code for each in answer.waits}
    if "node.no-room" in codes and _NO_ROOM.search(said):
        return True
    return ("node.pdb" in codes and "disruption budget" in said) or answer.waits_for_what_is_named(said)


def _is_mended(view: NodeView, said: str) -> bool:
    """The pod that it blamed has left since, or has been marked as safe to evict."""
    found = _BLOCKING_POD.search(said)
    if found is None or isinstance(view.pods, Unread):
        return False
    pod = next((each for each in view.work if (found[1] or found[2]) in (each.name, each.path)), None)
    return pod is None or (pod.metadata.annotations.get(SAFE_TO_EVICT) == "true" and "budget" not in said)


def _of_karpenter(answer: Reassurance[NodeView]) -> Iterator[Objection]:
    view, world = answer.view, answer.view.world
    events = [*view.events, *(world.events(world.ref(view.claim)) if view.claim else ())]
    changed = view.claim.status.last_pod_event_time if view.claim else None
    for event in sorted(events, key=lambda each: each.last_seen or world.now, reverse=True):
        is_current = is_recent(world, event.last_seen, KARPENTER_REPEATS) and is_since(event.last_seen, changed)
        if is_current and _is_karpenters_refusal(view, event) and not _is_a_known_wait(answer, event.message):
            yield Objection.of_event("Karpenter", event)
    names = [view.node.name, *([view.claim.name] if view.claim else [])]
    errors = (each for each in karpenter_log(world) if each.is_error and any(mentions(each.text, e) for e in names))
    if error := repeated_error(errors, world.now):
        yield Objection.of_line(error.latest)


def _is_karpenters_refusal(view: NodeView, event: Event) -> bool:
    if event.reason in _KARPENTERS_REFUSALS:
        return not view.is_leaving
    return event.is_warning and event.author == "karpenter" and event.reason not in _KARPENTERS_PROGRESS


def _is_a_known_wait(answer: Reassurance[NodeView], said: str) -> bool:
    is_same = any(words in said for each in answer.waits if (words := _SAME_AS_A_WAIT.get(each.code)))
    return is_same or bool(_ENDS_BY_ITSELF.search(said)) or answer.waits_for_what_is_named(said)
