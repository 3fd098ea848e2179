"""Runs the rules, and weighs their findings into one report."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from playbooks import wording
from playbooks.controllers.hpa.descent import resting_count
from playbooks.fixes.steering import PodPlacement
from playbooks.model.report import Finding, Report, Role, Verdict
from playbooks.replicas import rules
from playbooks.verdicts import end_of_wait, verdict_of, with_useful_fixes
from playbooks.views.workload.arithmetic import metric_lines
from playbooks.views.workload.metric import readings
from playbooks.views.workload.removal_order import removed_first
from playbooks.views.workload.view import WorkloadView


def explain(placement: PodPlacement) -> Report:
    view = placement.view
    world, target = view.world, view.target
    of_pods = [each for rule in rules.REMOVAL for each in rule(placement)]
    found = sorted([*_findings(view), *of_pods], key=_rank)
    order = removed_first(view)
    findings = with_useful_fixes(each for each in found if each.role is not Role.NOTE)
    next_pass = view.next_pass
    forecast = next_pass.replicas if next_pass else None

    if findings and (findings[0].role <= Role.UNCLEAR or not _is_count_unexplained(view, findings)):
        verdict, headline = verdict_of(findings[0]), findings[0].headline
    else:
        verdict, headline = Verdict.UNKNOWN, _unknown_headline(view)
    return Report(
        target,
        verdict,
        headline,
        end_of_wait(findings) if verdict is Verdict.WAITING else None,
        tuple(findings),
        tuple(each for each in found if each.role is Role.NOTE),
        tuple(world.unread),
        metric_lines(next_pass) if next_pass else (),
        forecast,
        resting_count(next_pass) if next_pass and forecast is not None and forecast <= next_pass.current else forecast,
        removed_first=None if order is None else [[pod.name for pod in tie] for tie in order],
        place=world.place,
    )


def _rank(finding: Finding) -> tuple[Role, int]:
    return finding.role, rules.CODES.index(finding.code) if finding.code in rules.CODES else len(rules.CODES)


def _findings(view: WorkloadView) -> list[Finding]:
    of_metrics = list(_metric_findings(view))
    blockers = [*_run(rules.METRIC_FAULTS, view), *_run(rules.BRAKES, view)]
    is_needed = any(each.code == "hpa.load" and each.role is Role.EXPLAINS for each in of_metrics)
    if is_needed:
        # While real load needs the replicas, nothing else about the metrics holds any.
        of_metrics = [each if each.code == "hpa.load" else each.as_note() for each in of_metrics]
        blockers = [each.as_note() for each in blockers]
    of_hpa = [*of_metrics, *blockers, *_run(rules.BOUNDS, view)]

    of_keda = list(_run(rules.KEDA, view))
    if any(each.code == "keda.cooldown" and each.role is Role.WAITS for each in of_keda):
        of_hpa = [each.as_note() for each in of_hpa]  # KEDA will go idle whatever the HPA wants
    elif is_needed:
        of_keda = [each.as_note() if each.role is Role.WAITS else each for each in of_keda]

    of_pods = list(_run(rules.LINGERING_PODS, view))
    unmanaged = list(_run(rules.UNMANAGED, view))
    if any(each.role is not Role.NOTE for each in of_pods):
        unmanaged = [each.as_note() for each in unmanaged]  # someone has already lowered the count
    if not any(each.code == "hpa.foreign-pods" and each.role is Role.HOLDS for each in of_hpa):
        of_pods += rules.stray_pods(view)  # otherwise they are named already
    return [*_run(rules.CHAIN, view), *of_keda, *of_hpa, *of_pods, *unmanaged]


def _metric_findings(view: WorkloadView) -> Iterator[Finding]:
    for measured in readings(view):
        next_pass, proposal = measured.next_pass, measured.proposal
        if rules.is_made_up(measured):
            continue
        holds = proposal.replicas >= next_pass.current
        is_above_minimum = next_pass.within_bounds(proposal.replicas) > next_pass.minimum
        absurd = rules.metric_absurd(measured)  # no other judgement of such a figure means anything
        distortions = [absurd] if absurd else [found for rule in rules.DISTORTIONS if (found := rule(measured))]
        yield from (each if holds and is_above_minimum else each.as_note() for each in distortions)
        if holds and proposal.ratio >= 1 and not distortions:
            yield rules.load(measured)
        is_plain = all(each.code in rules.ALSO_ROUNDED for each in distortions)
        if holds and proposal.ratio < 1 and is_above_minimum and is_plain:
            near_miss = rules.tolerance(measured) or rules.rounding(measured)
            yield replace(near_miss, fixes=()) if distortions else near_miss  # mend the cause instead


def _run(ordered: Iterable[Callable[[WorkloadView], Iterable[Finding]]], view: WorkloadView) -> Iterator[Finding]:
    return (found for rule in ordered for found in rule(view))


def _is_count_unexplained(view: WorkloadView, findings: list[Finding]) -> bool:
    """What wasn't read must not pass for "fine" or "waiting"."""
    if any(each.code in ("hpa.load", "keda.cooldown", "keda.active") for each in findings):
        return False
    if view.hpa is None and view.scaled_object is None:
        return view.chain.unseen_scalers is not None
    if view.is_idle_under_keda:
        return False
    return view.next_pass is None or view.next_pass.replicas is None


def _unknown_headline(view: WorkloadView) -> str:
    next_pass = view.next_pass
    missing = [gauge.metric.label for gauge in next_pass.gauges if gauge.reading is None] if next_pass else []
    if missing:
        reason = f"there is no value for {wording.names(missing)}"
    elif view.hpa is None:
        reason = "its HPA wasn't read" if view.scaled_object else "its autoscalers couldn't be read"
    elif view.replicas is None:
        reason = f"the HPA has no status, and {view.workload_ref} gives no count"
    else:
        reason = "nothing that was read explains its count"
    return f"Can't tell what holds {view.target.namespace}/{view.target.name}: {reason}."
