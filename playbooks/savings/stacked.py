"""An HPA that several settings hold at once, so that changing one of them shows little or nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from playbooks import wording
from playbooks.controllers.hpa.decision import Pass
from playbooks.controllers.hpa.descent import resting_count
from playbooks.fixes.build import build_for
from playbooks.fixes.kinds.hpa_remove_metric import RemoveMetric
from playbooks.fixes.kinds.hpa_set_behavior import EnableScaleDown
from playbooks.fixes.kinds.hpa_set_bounds import SetBounds
from playbooks.model.fix import Edit, Fix
from playbooks.model.report import Report, Role
from playbooks.model.world import World
from playbooks.rules.minimum import judge_minimum
from playbooks.savings.simulation import Lever
from playbooks.views.workload.view import WorkloadView

_MEMORY, _DISABLED = "hpa.memory-floor", "hpa.scale-down-disabled"


class _Change(NamedTuple):
    code: str
    words: str
    edit: Edit
    before: Pass


def of_stacked_holds(world: World, report: Report) -> tuple[Lever, int] | None:
    """The lever that lifts them all, and the count that it leaves."""
    codes = {each.code for each in (*report.findings, *report.notes)}
    if codes.isdisjoint((_MEMORY, _DISABLED)):
        return None
    view = WorkloadView(world.afresh(), report.target)
    if (after := view.next_pass) is None:
        return None
    changes: list[_Change] = []
    memory = next((each for each in after.gauges if each.metric.is_memory), None)
    if _MEMORY in codes and memory and len(after.gauges) > 1:
        changes.append(_Change(_MEMORY, "stop scaling on memory", RemoveMetric(memory.metric.key), after))
        after = after.swapping(memory, None)
    if _DISABLED in codes:
        changes.append(_Change(_DISABLED, "enable scale-down", EnableScaleDown(), after))
        after = replace(after, scale_down=replace(after.scale_down, select="Max"))
    is_advised, lower = _lower_minimum(report, after)
    if lower:
        changes.append(_Change("hpa.at-min", f"lower the minimum to {lower}", SetBounds(lower), after))
        after = replace(after, minimum=lower)
    if len(changes) < 2:
        return None
    count = resting_count(after)
    told = wording.names([each.words for each in changes]).capitalize()
    summary = f"{told} for {report.target.path}, which leaves {wording.replicas(count)}"
    codes_lifted = [each.code for each in changes]
    return Lever(report.target, codes_lifted, summary, _fixes(view, changes), is_advised=is_advised), count


def _fixes(view: WorkloadView, changes: Sequence[_Change]) -> list[Fix]:
    """Each is built as the earlier ones leave the HPA, since alone it may be refused as useless. All, or none."""
    fixes = []
    for change in changes:
        view.next_pass = change.before
        fixes.append(build_for(view, change.edit))
    built = [each for each in fixes if isinstance(each, Fix)]
    return built if built == fixes else []


def _lower_minimum(report: Report, after: Pass) -> tuple[bool, int | None]:
    """Whether that is advised, and the minimum. The answer's own has the recorded peak in it."""
    for finding in report.findings:
        for edit in (each.request.edit for each in finding.fixes):
            if isinstance(edit, SetBounds):
                return finding.role is Role.HOLDS, edit.minimum
    role, lower = judge_minimum(after.minimum, after.asked, is_pinned=after.minimum == after.maximum)
    return lower is None or role is Role.HOLDS, lower
