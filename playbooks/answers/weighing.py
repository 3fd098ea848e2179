"""From findings about groups, launches and nodes to a report."""

from collections.abc import Iterable, Sequence

from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Link, Report, Role, Timeline, Verdict
from playbooks.model.world import World
from playbooks.verdicts import end_of_wait, verdict_of, with_useful_fixes

# Among findings that weigh the same, a cause comes before its symptom.
ORDER = (
    "autoscaler.absent",
    "autoscaler.denied",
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
    ordered = ranked(found)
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
    )
