"""The parts of an answer that read the same in Slack and in the terminal."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC
from difflib import SequenceMatcher
from typing import Protocol

from msgspec.structs import replace

from playbooks import wording
from playbooks.model import kinds
from playbooks.model.fix import Fix
from playbooks.model.place import Place
from playbooks.model.report import Finding, MetricLine, Report, Role
from playbooks.model.steps import AwsStep, Change, CreateBudget, DeletePod, EvictPod, Patch
from playbooks.model.unread import Unread
from playbooks.savings.plan import Savings

_BUDGET_FLAGS = {"maxUnavailable": "max-unavailable", "minAvailable": "min-available"}
_FAMILIAR = {"pods.metrics.k8s.io": "pod metrics", "horizontalpodautoscalers.autoscaling": "HPAs"}


class Metered(Protocol):
    @property
    def metrics(self) -> Sequence[MetricLine]: ...


def metric_table(report: Metered) -> list[str]:
    def mark(line: MetricLine) -> str:
        return f"← {f'but {line.bound}' if line.bound else 'decides'}" if line.decides else ""

    return aligned([(line.metric, line.reading, line.arithmetic, mark(line)) for line in report.metrics])


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def basis(report: Report) -> str:
    """What the findings rest on: a group's sizes, or the pods behind the figures and whether they were measured."""
    sentences = list(filter(None, [*report.overview, report.cost_told]))
    if counted := next((line for line in report.metrics if line.pods), None):
        sentences.append(_census(counted))
    if estimated := [line.metric for line in report.metrics if line.is_estimate and line.replicas is not None]:
        sentences.append(f"Estimated from the HPA's status: {wording.names(estimated)}.")
    return " ".join(sentences)


def chain(report: Report) -> list[str]:
    """One link a line, from the HPA down."""
    return [
        f"{'→ ' if at else '  '}{link.text}{'   ← holds' if link.holds else ''}" for at, link in enumerate(report.chain)
    ]


def timeline_table(report: Report) -> list[str]:
    """Stages and the ends of timers in one order, counted from the request."""
    moments = report.timeline.moments if report.timeline else ()
    start = next((each.time for each in moments if each.time), None)
    if report.timeline is None or start is None:
        return []
    rows = [f"Launch of {report.timeline.instance} (UTC)"]
    for each in moments:
        minutes, seconds = divmod(round((each.time - start).total_seconds()), 60) if each.time else (0, 0)
        when = f"{each.time.astimezone(UTC):%H:%M:%S} {f'+{minutes}:{seconds:02}':>7}" if each.time else ""
        rows.append(f"{when:16}  {'▸ ' if each.is_timer else ''}{each.label}")
    return rows


def remarks(report: Report) -> str:
    return " ".join(report.timeline.remarks) if report.timeline else ""


def told(report: Report) -> list[Finding]:
    """The findings worth a paragraph. What only explains an HPA's count shows in the first sentence and the table."""

    def is_in_the_table(each: Finding) -> bool:
        return each.role is Role.EXPLAINS and each.subject.kind != kinds.SCALED_OBJECT.name and not each.fixes

    return [each for each in report.findings if not (report.metrics and is_in_the_table(each))]


def gaps(unread: Sequence[Unread]) -> list[str]:
    by_reason = defaultdict(list)
    for each in unread:
        by_reason[each.reason].append(each)
    lines = []
    for reason, group in by_reason.items():
        sources = wording.names([familiar(each.source) for each in group], 8)
        if group[0].is_failure:
            lacks = "; ".join(dict.fromkeys(each.lacks for each in group))
            lines.append(f"Couldn't read {sources} ({reason}), so this answer lacks {lacks}.")
        else:
            lines.append(f"{reason[0].upper()}{reason[1:]}: {sources}.")
    return lines


def time_warning(place: Place) -> str:
    """A cluster keeps no past, so --now can't bring back what it held then."""
    if place.read_at is None:
        return ""
    return (
        f"This data is from now ({place.read_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC), not from the time given "
        "with --now. That time is only used to count ages and timers."
    )


def commands_for(fix: Fix, place: Place) -> list[str]:
    """The same change by hand."""
    regions = (wording.region_in(step.uid) for step in fix.steps if isinstance(step, AwsStep))
    region = next(regions, "")
    return [wording.aimed(command, place.context, region) for command in _commands(fix)]


def _commands(fix: Fix) -> list[str]:
    pods = [step.ref for step in fix.steps if isinstance(step, DeletePod)]
    commands: list[str] = [wording.kubectl("delete", pods[0], *(f"pod/{pod.name}" for pod in pods[1:]))] if pods else []
    if drained := dict.fromkeys(step.node for step in fix.steps if isinstance(step, EvictPod)):
        return [wording.kubectl_words("drain", *drained, "--ignore-daemonsets")]
    commands += (wording.aws(*step.request) for step in fix.steps if isinstance(step, AwsStep))
    commands += (_budget_command(step) for step in fix.steps if isinstance(step, CreateBudget))
    return commands + [_patch_command(step) for step in fix.steps if isinstance(step, Patch)]


def _budget_command(step: CreateBudget) -> str:
    selector = ",".join(f"{key}={value}" for key, value in step.spec["selector"]["matchLabels"].items())
    limit = next(f"--{flag}={step.spec[key]}" for key, flag in _BUDGET_FLAGS.items() if key in step.spec)
    return wording.kubectl_words(
        "-n", step.ref.namespace, "create", "pdb", step.ref.name, f"--selector={selector}", limit
    )


def _patch_command(patch: Patch) -> str:
    if patch.subresource == "scale":
        change = patch.changes[0]
        return wording.kubectl("scale", patch.ref, f"--current-replicas={change.before}", f"--replicas={change.after}")
    command_lines = [change for change in patch.changes if change.path[-1] in ("command", "args")]
    operations = replace(patch, changes=tuple(each for each in patch.changes if each not in command_lines)).operations
    operations += (operation for change in command_lines for operation in _word_by_word(change))
    text = json.dumps(operations, separators=(",", ":"), sort_keys=True, default=str)
    return wording.kubectl("patch", patch.ref, "--type=json", "-p", text)


def _word_by_word(change: Change) -> Iterator[dict[str, object]]:
    """Only the words that change, since the rest of a command line may hold a secret."""
    pointer = "".join(f"/{key}" for key in change.path)
    edits = SequenceMatcher(None, change.before, change.after, autojunk=False).get_opcodes()
    # From the end, so that an edit doesn't move the words of those that follow it.
    for _, start, end, new_start, new_end in reversed([each for each in edits if each[0] != "equal"]):
        for index in reversed(range(start, end)):
            yield {"op": "test", "path": f"{pointer}/{index}", "value": change.before[index]}
            yield {"op": "remove", "path": f"{pointer}/{index}"}
        for offset, word in enumerate(change.after[new_start:new_end]):
            place = "-" if start == len(change.before) else start + offset
            yield {"op": "add", "path": f"{pointer}/{place}", "value": word}


def _census(line: MetricLine) -> str:
    counted = line.pods["counted"]
    left_out = {"unready": "unready", "unmeasured": "without metrics", "ignored": "terminating or failed"}
    others = [f"{len(line.pods[group])} {label}" for group, label in left_out.items() if line.pods[group]]
    if not others:
        return f"Counted: {wording.plural(len(counted), 'pod')}, none left out."
    return f"Counted for {line.metric}: {wording.plural(len(counted), 'pod')}. Besides those: {wording.names(others)}."


def familiar(source: str) -> str:
    return _FAMILIAR.get(source) or (source if " " in source or "/" in source else source.partition(".")[0])


def namespace_totals(plan: Savings) -> str:
    totals = []
    for name, (nodes, money) in plan.by_namespace.items():
        amount = f"{nodes:.3g} of the nodes" if money is None else plan.tariff.told(money)
        totals.append(f"{name or 'pools, groups and nodes'}: {amount}")
    return f"By namespace, {'; '.join(totals[:12])}." if totals[1:] else ""
