"""Why no node comes for a pod. Only the groups that it could run on count."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from playbooks import wording
from playbooks.autoscaler.absent import absent
from playbooks.autoscaler.denied import denied
from playbooks.groups.launch_hook import launch_hook
from playbooks.groups.suspended import suspended
from playbooks.launch.at_max import at_max
from playbooks.launch.hearsay import hearsay
from playbooks.launch.playbook import launch_findings
from playbooks.launch.taint import taint
from playbooks.launch.template_mismatch import template_mismatch, untagged_labels
from playbooks.launch.unmanaged import unmanaged
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role, Timeline, Verdict
from playbooks.model.unread import Unread
from playbooks.model.world import World
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler, has_karpenter
from playbooks.views.launch.candidates import Candidate, candidates
from playbooks.views.launch.timeline import timeline
from playbooks.views.launch.view import LaunchView

NOTICED_WITHIN_SECONDS = 120


@dataclass(frozen=True)
class Outlook:
    findings: Sequence[Finding] = ()
    otherwise: tuple[Verdict, str] | None = None  # the answer where no finding gives one
    timeline: Timeline | None = None
    said: list[str] = field(default_factory=list)
    is_unscheduled: bool = False
    has_fitting_group: bool = False  # one that an autoscaler manages


def outlook(world: World, pod: Pod) -> Outlook:
    if pod.spec.node_name or not pod.is_live:
        state = "Ready" if pod.is_ready else "terminating" if pod.is_terminating else pod.trouble
        where = f" on {pod.spec.node_name}" if pod.spec.node_name else ""
        return Outlook(otherwise=(Verdict.FINE, f"{pod.path} waits for no node: it is {state}{where}."))
    if pod.status.condition("PodScheduled").reason == "SchedulingGated":
        gated = f"{pod.path} is held by its schedulingGates: no node is sought until their owner removes them."
        return Outlook(otherwise=(Verdict.HELD, gated))
    return replace(_of_pending(world, pod), said=_said_of(world, pod), is_unscheduled=True)


def _of_pending(world: World, pod: Pod) -> Outlook:
    found, groups = find_autoscaler(world), world.account.groups()
    autoscaler = found if isinstance(found, Autoscaler) else None
    down = (
        []
        if isinstance(found, Unread) or (not found and has_karpenter(world))
        else list(absent(world, autoscaler, world.ref(pod)))
    )
    down += denied(autoscaler, world.ref(pod), world.events(world.ref(pod))) if autoscaler else ()
    options = [] if isinstance(groups, Unread) else candidates(world, pod, groups, autoscaler)
    if not options:
        reason = (
            f"the groups can't be read ({groups.reason})"
            if isinstance(groups, Unread)
            else "no group is this cluster's"
        )
        return Outlook(
            [*down, *hearsay(world, pod)], (Verdict.UNKNOWN, f"Can't tell why no node comes for {pod.path}: {reason}.")
        )
    fitting = [each for each in options if each.fits]
    usable = [each for each in fitting if each.view.autoscaler or not autoscaler or each.view.group.surplus < 0]
    if usable:
        seen = _of_fitting(world, pod, usable)
        is_coming = any(each.code == "launch.in-progress" for each in seen.findings)
        seen = replace(seen, has_fitting_group=any(each.view.autoscaler for each in usable))
        return replace(seen, findings=[*(each.as_note() if is_coming else each for each in down), *seen.findings])
    if fitting and autoscaler:
        return Outlook([*down, *unmanaged(pod, fitting[0].view, autoscaler)])
    misfits = list(untagged_labels(pod, options)) or list(taint(pod, options))
    # In files, the pod's own group may not have been saved.
    misfits = misfits or list(hearsay(world, pod) if world.is_partial else ()) or list(template_mismatch(pod, options))
    named = [each.view for each in options if any(found.subject == each.view.ref for found in misfits)]
    is_meant = [view for view in named if any(each.fixes or each.code == "launch.taint" for each in misfits)]
    behind = [each for view in is_meant for each in _of_group(pod, LaunchView(view)) if each.role is Role.HOLDS]
    return Outlook([*down, *misfits, *behind])


def _of_group(pod: Pod, launches: LaunchView) -> list[Finding]:
    view = launches.view
    found = [*launch_findings(launches), *suspended(view, is_node_wanted=True)]
    found += (each for each in launch_hook(view) if each.role is Role.HOLDS)
    return found if any(each.role is Role.WAITS for each in found) else [*found, *at_max(pod, view)]


def _of_fitting(world: World, pod: Pod, options: Sequence[Candidate]) -> Outlook:
    """One group that can deliver is enough; the troubles of the others are then notes."""
    by_group = [(launches, _of_group(pod, launches)) for launches in (LaunchView(each.view) for each in options)]
    best, its_findings = min(by_group, key=lambda pair: _distance(*pair, is_pod_new=_is_new(world, pod)))
    is_blocked = any(each.role is Role.HOLDS for each in its_findings)
    findings = [e if is_blocked or launches is best else e.as_note() for launches, found in by_group for e in found]
    is_launching = any(each.code not in ("launch.at-max", "advice.no-effect") for each in its_findings)
    shown = timeline(best) if is_launching or best.backoff else None
    return Outlook(findings, _without_findings(world, pod, best), shown)


def _distance(launches: LaunchView, found: Sequence[Finding], *, is_pod_new: bool) -> tuple[int, bool]:
    """A group that the autoscaler has had time to pick and hasn't tells less than one that fails."""
    roles = {each.role for each in found}
    rank = 2 if Role.HOLDS in roles else 0 if Role.WAITS in roles else 1 if is_pod_new else 3
    return rank, launches.backoff is not None


def _is_new(world: World, pod: Pod) -> bool:
    created = pod.metadata.creation_timestamp
    return created is not None and (world.now - created).total_seconds() <= NOTICED_WITHIN_SECONDS


def _without_findings(world: World, pod: Pod, launches: LaunchView) -> tuple[Verdict, str]:
    name = launches.view.group.name
    if launches.backoff:
        when = wording.moment(launches.backoff[0], world.now)
        return Verdict.WAITING, f"{pod.path} fits {name}, which the autoscaler tries again by {when}."
    if _is_new(world, pod):
        return (
            Verdict.WAITING,
            f"{pod.path} is new and fits {name}, so the autoscaler should add a node within a minute.",
        )
    return (
        Verdict.UNKNOWN,
        f"Can't tell why no node comes for {pod.path}: by requests, selectors and taints it fits {name}.",
    )


def _said_of(world: World, pod: Pod) -> list[str]:
    latest = {event.reason: event.message for event in world.events(world.ref(pod))}
    scheduler = latest.get("FailedScheduling") or pod.status.condition("PodScheduled").message
    verdicts = [
        e.message for e in world.events(world.ref(pod)) if e.reason in ("TriggeredScaleUp", "NotTriggerScaleUp")
    ]
    said = {"Scheduler": scheduler.partition(" preemption:")[0], "Autoscaler": verdicts[-1] if verdicts else ""}
    return [f"{who}: {wording.quoted(text)}" for who, text in said.items() if text]
