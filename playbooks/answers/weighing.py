"""From findings about groups, launches and nodes to a report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from playbooks import wording
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Link, Report, Role, Timeline, Verdict
from playbooks.model.world import World
from playbooks.verdicts import end_of_wait, verdict_of, with_useful_fixes

# Among findings that weigh the same, a cause comes before its symptom.
ORDER = (
    "autoscaler.denied",
    "autoscaler.absent",
    "autoscaler.scale-down-off",
    "autoscaler.halted",
    "launch.quota",
    "launch.no-capacity",
    "launch.rejected",
    "asg.suspended",
    "launch.grace-period",
    "launch.unregistered",
    "launch.unhealthy",
    "karpenter.not-initialized",
    "launch.not-ready",
    "launch.gpu-missing",
    "launch.startup-taint",
    "launch.timeout",
    "asg.launch-hook",
    "node.not-autoscaled",
    "node.group-at-min",
    "node.cluster-minimum",
    "node.scale-down-disabled",
    "karpenter.do-not-disrupt",
    "node.utilization",
    "node.pod-not-evictable",
    "node.pod-no-controller",
    "node.system-pod",
    "node.pod-local-storage",
    "node.pdb",
    "node.no-room",
    "node.drain-stuck",
    "karpenter.policy",
    "karpenter.budget",
    "karpenter.timer",
    "karpenter.no-cheaper",
    "asg.terminate-hook",
    "asg.protected",
    "asg.termination-policy",
    "asg.scale-in-failed",
    "asg.standby",
    "launch.unmanaged",
    "launch.template-mismatch",
    "launch.taint",
    "launch.at-max",
    "asg.refresh",
    "asg.draining",
    "launch.in-progress",
    "autoscaler.cooldown",
    "node.unneeded-timer",
    "asg.no-scale-in-policy",
    "asg.alarm-broken",
    "asg.scheduled",
    "asg.cooldown",
    "asg.policy-holds",
    "asg.at-min",
    "asg.warm-pool",
    "launch.no-timer-fired",
    "advice.no-effect",
)
MOST_ALIKE = 3
Fallback = tuple[Verdict, str]  # the answer where no finding gives one


def ranked(found: Iterable[Finding]) -> list[Finding]:
    return sorted(found, key=lambda each: (each.role, ORDER.index(each.code)))


def weighed(
    world: World,
    target: Ref,
    found: Iterable[Finding],
    otherwise: Fallback,
    overview: Sequence[str] = (),
    timeline: Timeline | None = None,
    chain: Sequence[Link] = (),
) -> Report:
    ordered = list(_condensed(ranked(found)))
    findings = with_useful_fixes(each for each in ordered if each.role is not Role.NOTE)
    verdict, headline = (verdict_of(findings[0]), findings[0].headline) if findings else otherwise
    return Report(
        target,
        verdict,
        headline,
        end_of_wait(findings) if verdict is Verdict.WAITING else None,
        tuple(findings),
        tuple(each for each in ordered if each.role is Role.NOTE),
        tuple(world.unread),
        overview=tuple(overview),
        timeline=timeline,
        chain=tuple(chain),
        place=world.place,
    )


def _condensed(ordered: Sequence[Finding]) -> Iterator[Finding]:
    """Of many findings that are alike, the last that is shown names the rest."""
    for _, same in groupby(ordered, key=lambda each: (each.role, each.code)):
        alike = list(same)
        yield from alike[: MOST_ALIKE - 1]
        if rest := [each.subject.path for each in alike[MOST_ALIKE:]]:
            last, ends = alike[MOST_ALIKE - 1], [each.ends_at for each in alike[MOST_ALIKE - 1 :]]
            summary = f"{last.summary} Likewise {wording.names(rest)}."
            ends_at = max(filter(None, ends)) if all(ends) else None
            yield replace(last, summary=summary, facts=last.facts | {"likewise": rest}, ends_at=ends_at)
        else:
            yield from alike[MOST_ALIKE - 1 :]
