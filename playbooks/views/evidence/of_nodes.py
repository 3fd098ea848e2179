"""What Cluster Autoscaler or Karpenter has lately said against removing a node."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, SCALE_DOWN_DISABLED
from playbooks.model import Unread
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event
from playbooks.model.karpenter import NodePool
from playbooks.views.autoscaler.logs import mentions, repeated_error
from playbooks.views.autoscaler.loop import UNNEEDED_TAINT
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.evidence.reassurance import Objection, Reassurance, is_recent, is_since
from playbooks.views.karpenter.install import karpenter_log
from playbooks.views.node.view import NodeView

SLACK = timedelta(minutes=5)
KARPENTER_REPEATS = timedelta(minutes=20)  # it repeats Unconsolidatable after fifteen
_REFUSING = re.compile(r"cannot|can't|couldn't|\bnot\b|\bno\b|unremovable|skip|fail|refus|block|unable|ignor", re.I)
_NOT_A_REFUSAL = re.compile(r"currently being deleted|ignoring.{0,40}(daemon|mirror)", re.IGNORECASE)
_BLOCKING_POD = re.compile(r"(?:present: |to move )(\S+)|(\S+) is not replicated")
OVER_THRESHOLD = re.compile(r"requested \((\d{1,3}(?:\.\d+)?)% of allocatable\) is above")
_ANNOTATED = re.compile("marked as no scale down|scale down disabled annotation")
_NO_ROOM = re.compile(r"can reschedule only|find place for|no place to move", re.IGNORECASE)
# The next attempt may well succeed after one of these.
_PASSING = re.compile(
    r"timeout|timed out|new pods got scheduled|throttl|rate exceeded|has been modified|ResourceContention|in progress"
    r"|too many requests|disruption budget|failed to drain",
    re.IGNORECASE,
)
_KARPENTERS_REFUSALS = ("DisruptionBlocked", "Unconsolidatable")
_KARPENTERS_PROGRESS = ("FailedDraining", "AwaitingVolumeDetachment", "TerminationGracePeriodExpiring", "Disrupted")
_ENDS_BY_ITSELF = re.compile(r"nominated|is deleting|marked for deletion|already being disrupted", re.IGNORECASE)
_OF_A_POD = re.compile(r"pod has .*do-not-disrupt|pdb|budget", re.IGNORECASE)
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
        failures = (
            each for each in view.autoscaler.lines_about("Failed") if _keeps_from_scale_down(view.autoscaler, each)
        )
        if error := repeated_error(failures, view.world.now):
            said.append(Objection.of_line(error.latest))
        said += _if_always_forbidden(view.autoscaler.logged("scaleDownForbidden="))
    # It says nothing more of an unremovable node until it looks at it again.
    repeats = timedelta(seconds=view.options.flags.seconds("unremovable-node-recheck-timeout", 300)) + SLACK
    for each in said:
        is_current = is_recent(view.world, each.at, repeats) and is_since(each.at, *progress)
        if is_current and not _is_explained(answer, each.said) and not _is_mended(view, each.said):
            yield each


def _keeps_from_scale_down(autoscaler: Autoscaler, line: LogLine) -> bool:
    """A scale-up that fails ends the loop before it gets to scale-down."""
    if "to scale up" not in line.message:
        return "to scale down" in line.message
    return all(each.time < line.time for each in autoscaler.lines_about("unneeded")[-1:])


def _if_always_forbidden(statuses: Sequence[tuple[datetime, str]]) -> list[Objection]:
    """It forbids scale-down in any loop in which pods are new or about to be scheduled, which can be every loop."""
    lately = list(takewhile(lambda each: "scaleDownForbidden=true" in each[1], reversed(statuses)))
    is_lasting = bool(lately) and lately[0][0] - lately[-1][0] >= SLACK
    return (
        [Objection("Cluster Autoscaler", "Scale down status: scaleDownForbidden=true", lately[0][0])]
        if is_lasting
        else []
    )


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
    """What it blamed can be seen to have changed since, and it will notice at its next look."""
    if isinstance(view.pods, Unread):
        return False
    if found := OVER_THRESHOLD.search(said):
        return float(found[1]) > 100 * view.utilization.share + 5
    if _ANNOTATED.search(said):
        return SCALE_DOWN_DISABLED not in view.node.metadata.annotations
    if (found := _BLOCKING_POD.search(said)) is None:
        return False
    pod = next((each for each in view.work if (found[1] or found[2]) in (each.name, each.path)), None)
    if pod and "budget" in said:
        return bool(view.budgets_of(pod))  # which allow it now, or the replay would have found them in the way
    return pod is None or pod.metadata.annotations.get(SAFE_TO_EVICT) == "true"


def _of_karpenter(answer: Reassurance[NodeView]) -> Iterator[Objection]:
    view, world = answer.view, answer.view.world
    events = [*view.events, *(world.events(world.ref(view.karpenter.claim)) if view.karpenter.claim else ())]
    pool = view.karpenter.pool
    changed = view.karpenter.quiet_since, pool.edited_at if isinstance(pool, NodePool) else None
    for event in sorted(events, key=lambda each: each.last_seen or world.now, reverse=True):
        is_current = is_recent(world, event.last_seen, KARPENTER_REPEATS) and is_since(event.last_seen, *changed)
        if is_current and _is_karpenters_refusal(answer, event) and not _is_a_known_wait(answer, event.message):
            yield Objection.of_event("Karpenter", event)
    names = [view.node.name, *([view.karpenter.claim.name] if view.karpenter.claim else [])]
    errors = (each for each in karpenter_log(world) if each.is_error and any(mentions(each.text, e) for e in names))
    if error := repeated_error(errors, world.now):
        yield Objection.of_line(error.latest)


def _is_karpenters_refusal(answer: Reassurance[NodeView], event: Event) -> bool:
    """Expiry asks nobody, and drift doesn't depend on consolidation."""
    waits = {each.code for each in answer.waits}
    if event.reason in _KARPENTERS_REFUSALS:
        is_beside_the_point = event.reason == "Unconsolidatable" and waits & {"karpenter.drifted", "karpenter.policy"}
        return not answer.view.is_leaving and "karpenter.expiring" not in waits and not is_beside_the_point
    return event.is_warning and event.author == "karpenter" and event.reason not in _KARPENTERS_PROGRESS


def _is_a_known_wait(answer: Reassurance[NodeView], said: str) -> bool:
    # Where drift has a grace period, no pod stops it.
    if any(each.facts.get("grace") is not None for each in answer.waits) and _OF_A_POD.search(said):
        return True
    is_same = any(words in said for each in answer.waits if (words := _SAME_AS_A_WAIT.get(each.code)))
    return is_same or bool(_ENDS_BY_ITSELF.search(said)) or answer.waits_for_what_is_named(said)
