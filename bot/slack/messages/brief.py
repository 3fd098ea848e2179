"""What an answer says on a phone: the sum in narrow lines, and each cause once."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from playbooks import wording
from playbooks.history.patterns import NEAR_MISSES
from playbooks.model import kinds
from playbooks.model.fix import Fix
from playbooks.model.report import Finding, MetricLine

NARROW = 36  # characters of code that fit 390 pixels
_SENTENCE_END = re.compile(r"(?:(?<=[.!?])|(?<=[.!?]\")|(?<=\")(?= [A-Z])) (?=[A-Z\d])")


@dataclass(frozen=True)
class Cause:
    """Findings that differ only in the pod or node that they name."""

    first: Finding
    others: Sequence[Finding]
    fix: Fix | None  # the best

    @property
    def repeats(self) -> str:
        """A group's report folds some of its nodes into one finding, so those aren't counted."""
        kind, subjects = self.first.subject.short_kind, {each.subject for each in self.others} - {self.first.subject}
        more = (
            "other nodes"
            if self.first.subject.kind == kinds.NODE.name
            else wording.plural(len(subjects), f"more {kind}")
        )
        return f"The same goes for {more}." * bool(subjects)


def causes_of(findings: Sequence[Finding]) -> list[Cause]:
    alike: dict[object, list[Finding]] = defaultdict(list)
    for each in findings:
        is_one_of_many = each.subject.kind in (kinds.POD.name, kinds.NODE.name, kinds.INSTANCE)
        alike[each.code, str(each.facts.get("workload", "")) if is_one_of_many else each.subject].append(each)
    causes: list[Cause] = []
    for first, *others in alike.values():
        fixes = [fix for each in (first, *others) for fix in each.fixes]
        # A report lists a fix once, and a near miss shares its higher target with the cause behind it.
        shared = (fix for each in findings for fix in each.fixes if fix.kind == "hpa.set-target")
        fixes += shared if first.code in NEAR_MISSES else ()
        causes.append(Cause(first, others, next((fix for fix in fixes if all(fix != e.fix for e in causes)), None)))
    return causes


def narrow_sum(metrics: Sequence[MetricLine], findings: Sequence[Finding] = ()) -> list[str]:
    """Of each of these metrics, with the value at which a replica would go."""
    releases = {
        each.facts.get("metric"): each.facts.get("releases_at") for each in findings if "releases_at" in each.facts
    }
    lines = []
    for line in metrics:
        lines += [f"{line.metric}:", *(line.working or [line.reading])]
        lines += [f"but the {line.bound.replace(' ', ' is ')}"] if line.bound else []
        lines += [f"fewer at {releases[line.metric]} or less"] if releases.get(line.metric) else []
    return [part for each in lines for part in _narrowed(each)]


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(" ".join(text.split())) if text else []


def within(text: str, most_words: int) -> str:
    """Whole sentences where one fits, and otherwise the start of the first."""
    kept = list(takewhile(lambda each: len(each.split()) <= most_words, accumulate(sentences(text), "{} {}".format)))
    return kept[-1] if kept else " ".join(text.split()[: max(0, most_words)]) + "…" * bool(text and most_words > 0)


def _narrowed(line: str) -> list[str]:
    halves = line.replace(" ÷ ", "\n÷ ").splitlines() if len(line) > NARROW else [line]
    return [part for half in halves for part in textwrap.wrap(half, NARROW)]
