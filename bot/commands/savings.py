"""The question of cost, whichever front asks it, and its public JSON and CSV forms."""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from bot.commands import questions
from bot.commands.as_json import VERSION, dump, fix_keys, place_keys, unread_keys
from bot.errors import BadInput, problem_of
from playbooks.digest.extent import Extent
from playbooks.model import kinds
from playbooks.model.attachments import DisruptionBudget
from playbooks.model.kinds import Ref
from playbooks.model.place import Place
from playbooks.model.report import Report
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Gap, Gone, or_empty
from playbooks.model.world import World
from playbooks.savings.plan import Saving, Savings, plan_savings
from playbooks.views.workload.unscaled import without_autoscaler

_COLUMNS = ("cluster", "step", "subject", "namespace", "codes", "summary", "nodes", "cores", "monthly_saving", "frees")


def savings(world: World, namespace: str = "", labels: str = "", reports: Sequence[Report] | None = None) -> Savings:
    """The whole cluster is replayed, whichever changes are asked about. `reports` may be a scan's, of all of it."""
    selector = Selector.parse(labels) if labels else None

    def is_wanted(ref: Ref) -> bool:
        return namespace in ("", ref.namespace) and (selector is None or selector.matches(_labels_of(world, ref)))

    if reports is None:
        reports = questions.judged(world, [*questions.autoscalers(world, ""), *without_autoscaler(world, "")])
    try:
        plan = plan_savings(world, [each for each in reports if each.target.namespace], is_wanted)
    except Gone as gone:
        is_unsaved = gone.unread is not None and gone.unread.gap is Gap.NOT_SAVED
        told = f"A plan needs every node and pod. {gone}."
        raise (BadInput(told) if is_unsaved else problem_of(gone.unread, told)) from None
    if (namespace or selector) and not (plan.steps or plan.further):
        return replace(plan, headline=_empty_scope(world, namespace, selector) or plan.headline)
    return plan


def savings_json(plans: Sequence[Savings], *, is_of_many: bool = False) -> str:
    """Keys may be added here, never renamed or removed."""
    documents = [*map(_document, plans)]
    return dump({"version": VERSION, "clusters": documents} if is_of_many else documents[0])


def savings_csv(plans: Sequence[Savings]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(_COLUMNS)
    for plan in plans:
        for number, step in (*enumerate(plan.steps, 1), *(("further", each) for each in plan.further)):
            about = plan.cluster, number, str(step.subject), step.subject.namespace, " ".join(step.codes), step.summary
            row = *about, len(step.frees), step.cores, _rounded(step.monthly), " ".join(step.frees)
            writer.writerow(map(_as_cell, row))
    return text.getvalue()


def _empty_scope(world: World, namespace: str, selector: Selector | None) -> str:
    """A slip of the keyboard must not pass for nothing to save."""
    pods = or_empty(world.pods_matching("", EVERYTHING))
    namespaces = sorted({pod.namespace for pod in pods})
    if namespace and namespace not in namespaces:
        near = get_close_matches(namespace, namespaces)
        hint = f" Did you mean -n {' or '.join(near)}?" if near else ""
        return f"Namespace {namespace} has no pods, so there is nothing to change.{hint}"
    within = (pod for pod in pods if namespace in ("", pod.namespace))
    if selector and not any(selector.matches(pod.metadata.labels) for pod in within):
        return f"No pod has the labels {selector}, and no change was found for anything else that has them."
    return ""


def _as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = "".join(char if char.isprintable() else " " for char in value).strip()
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _labels_of(world: World, ref: Ref) -> dict[str, str]:
    if ref.kind in (kinds.BUDGET.name, kinds.POD.name):
        found = or_empty(world.source.list(kinds.KINDS[ref.kind], ref.namespace, name=ref.name))
        selected = [each.spec.selector for each in found if isinstance(each, DisruptionBudget)]
        own = [*(each.match_labels for each in selected if each), *(each.metadata.labels for each in found)]
        return {key: value for each in own for key, value in each.items()}
    with suppress(Gone):
        extent = Extent(world.afresh(), ref)
        return (extent.pods[0].metadata.labels if extent.workload_view and extent.pods else {}) | extent.labels
    return {}


def _document(plan: Savings) -> dict[str, object]:
    return {
        "version": VERSION,
        **place_keys(plan.place),
        "cluster": plan.cluster,
        "summary": plan.headline,
        "remarks": plan.remarks,
        "currency": None if plan.monthly_cost is None else plan.tariff.currency,
        "prices": plan.tariff.source or None,
        "monthly_cost": _rounded(plan.monthly_cost),
        "monthly_saving": _rounded(plan.monthly_saving),
        "steps": [_step(each, plan.place) for each in plan.steps],
        "further": [_step(each, plan.place) for each in plan.further],
        "going_anyway": plan.going,
        "namespaces": {
            name: {"nodes": round(nodes, 2), "monthly_saving": _rounded(money)}
            for name, (nodes, money) in plan.by_namespace.items()
        },
        "unread": [*map(unread_keys, plan.unread)],
    }


def _step(step: Saving, place: Place) -> dict[str, object]:
    return {
        "subject": str(step.subject),
        "subjects": [str(each.subject) for each in step.levers],
        "codes": step.codes,
        "summary": step.summary,
        "fixes": [fix_keys(each, place) for each in step.fixes],
        "frees": step.frees,
        "swaps": step.swaps,
        "cores": step.cores,
        "share_of_time": round(step.share, 3),
        "monthly_saving": _rounded(step.monthly),
    }


def _rounded(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 2)
