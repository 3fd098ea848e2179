"""The answer for a pod: why no node comes for it. Only the groups and NodePools that it could run on count."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from playbooks import wording
from playbooks.judge.evidence import with_doubts
from playbooks.judge.karpenter import pool_findings
from playbooks.judge.registry import codes_of
from playbooks.judge.report import Answer, report, unknown
from playbooks.judge.running import as_notes, run
from playbooks.model import Gone, Pod, Ref, Unread, World
from playbooks.model.report import Finding, Report, Role, Timeline, Verdict
from playbooks.rules import scopes
from playbooks.rules.declaration import any_finding
from playbooks.rules.launch.at_max import at_max
from playbooks.rules.launch.in_progress import in_progress
from playbooks.rules.launch.taint import taint
from playbooks.rules.launch.template_mismatch import template_mismatch
from playbooks.views.launch.pod import GroupForPod, PodView
from playbooks.views.launch.timeline import timeline
from playbooks.views.launch.view import LaunchView

_anything_holds = any_finding(Role.HOLDS)


class Outlook(NamedTuple):
    found: list[Finding]
    otherwise: Answer
    timeline: Timeline | None = None


def explain_pod(world: World, target: Ref) -> Report:
    pod = world.pod(target.namespace, target.name)
    if not isinstance(pod, Pod):
        raise Gone(target, pod)
    if pod.is_ready or not pod.is_live:
        return report(world, target, (), _needs_no_node(pod))
    return explain_unstarted(PodView(world, pod))


def explain_unstarted(view: PodView) -> Report:
    found, otherwise, timeline = outlook_of(view)
    overview = [] if view.pod.spec.node_name else _said_of(view)
    return report(view.world, view.ref, found, otherwise, overview=overview, timeline=timeline)


def outlook_of(view: PodView) -> Outlook:
    """For a pod that is live and not Ready."""
    if own := run(scopes.POD_ITSELF, view):
        return Outlook(own, unknown(f"Can't tell why {view.pod.path} doesn't start."))
    outlook = _under_cluster_autoscaler(view)
    if not any(group.autoscaler for group in view.usable_groups) and view.pools:
        outlook = _under_karpenter(view, outlook.found)
    return outlook._replace(found=with_doubts(view, outlook.found))


def _needs_no_node(pod: Pod) -> Answer:
    state = "Ready" if pod.is_ready else pod.trouble
    state = "terminating" if pod.is_terminating else state
    where = f" on {pod.spec.node_name}" if pod.spec.node_name else ""
    return Answer(Verdict.FINE, f"{pod.path} waits for no node: it is {state}{where}.")


def _under_cluster_autoscaler(view: PodView) -> Outlook:
    down, cannot_tell = run(scopes.PENDING_POD, view), f"Can't tell why no node comes for {view.pod.path}"
    if not view.candidates:
        groups = view.world.account.groups()
        reason = (
            f"the groups can't be read ({groups.reason})"
            if isinstance(groups, Unread)
            else "no group is this cluster's"
        )
        return Outlook([*down, *run(scopes.POD_WITHOUT_GROUPS, view)], unknown(f"{cannot_tell}: {reason}."))
    if not view.usable_groups:
        return Outlook([*down, *_of_misfit(view)], unknown(f"{cannot_tell}."))
    outlook = _of_usable_groups(view)
    return outlook._replace(found=[*(as_notes(down) if in_progress.among(outlook.found) else down), *outlook.found])


def _of_misfit(view: PodView) -> list[Finding]:
    if nearly := run(scopes.POD_NEARLY_FITTING, view):
        found = nearly
    else:
        # In files, the pod's own group may not have been saved. The autoscaler counts the groups that it tried.
        tried = sum(map(int, re.findall(r"[:,] (\d{1,4}) ", view.autoscalers_refusal)))
        lacks_groups = view.world.is_partial and tried > len(view.candidates)
        reported = run(scopes.POD_WITHOUT_GROUPS, view) if lacks_groups else []
        found = reported or run(scopes.POD_FITTING_NOWHERE, view)
    if view.fitting_groups or not any(map(_shows_its_group, found)):
        return found
    # Once the pod fits, the group's own troubles come next.
    meant = [each.view for each in view.candidates if any(one.subject == each.view.ref for one in found)]
    return [*found, *(e for group in meant for e in _of_group(view.pod, LaunchView(group)) if e.role is Role.HOLDS)]


def _shows_its_group(found: Finding) -> bool:
    """The pod is meant for that group, and a fix or a toleration would let it in."""
    return bool(found.fixes) or found.code == taint.code


def _of_group(pod: Pod, launches: LaunchView) -> list[Finding]:
    found = run(scopes.GROUP_ADVICE, launches.view, run(scopes.LAUNCHES, launches))
    return run(scopes.GROUP_FOR_POD, GroupForPod(launches.view, pod), found)


def _of_usable_groups(view: PodView) -> Outlook:
    """One group that can deliver is enough; the troubles of the others are then notes."""
    by_group = [(launches, _of_group(view.pod, launches)) for launches in map(LaunchView, view.usable_groups)]
    best, its_own = min(by_group, key=lambda pair: (_distance(pair[1], view), pair[0].backoff is not None))
    is_blocked = _anything_holds(its_own)
    found = [e if is_blocked or launches is best else e.as_note() for launches, theirs in by_group for e in theirs]
    is_launching = any(each.code not in codes_of((at_max.code, scopes.GROUP_ADVICE)) for each in its_own)
    found = run(scopes.GROUP_ABOUT_TO_GROW, GroupForPod(best.view, view.pod), found)
    otherwise = unknown(f"Can't tell why no node comes for {view.pod.path}: it would fit {best.view.group.name}.")
    return Outlook(found, otherwise, timeline(best) if is_launching or best.backoff else None)


def _distance(found: Sequence[Finding], view: PodView) -> int:
    """A group that the autoscaler has had time to pick, and hasn't, tells less than one that fails."""
    roles = {each.role for each in found}
    if Role.HOLDS in roles:
        return 2
    if Role.WAITS in roles:
        return 0
    return 1 if view.is_new else 3


def _under_karpenter(view: PodView, of_groups: Sequence[Finding]) -> Outlook:
    """One NodePool that can deliver is enough."""
    by_pool = [pool_findings(pool) for pool in view.pools if pool.fits]
    is_blocked = all(map(_anything_holds, by_pool))
    of_pools = [
        each if is_blocked or each.role is Role.WAITS else each.as_note() for found in by_pool for each in found
    ]
    found = [*run(scopes.KARPENTER_FOR_POD, view), *(of_pools or run(scopes.POD_WITHOUT_POOL, view))]
    if not by_pool and template_mismatch.among(found) == found:
        # Beside Cluster Autoscaler, a pod that selects no pool may be meant for a group.
        found = [each for each in of_groups if each.role is Role.HOLDS and _shows_its_group(each)] or found
    reason = "a NodePool could take it, and has no claim open"
    return Outlook(found, unknown(f"Can't tell why no node comes for {view.pod.path}: {reason}."))


def _said_of(view: PodView) -> list[str]:
    verdict = view.autoscalers_verdict
    said = {"Scheduler": view.schedulers_verdict, "Autoscaler": verdict.message if verdict else ""}
    return [f"{who}: {wording.quoted(text)}" for who, text in said.items() if text]
