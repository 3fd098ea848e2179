"""Reports as Slack messages. An answer fits a phone, and Details has the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC
from enum import IntEnum, auto
from itertools import product

from bot.commands import prose
from bot.commands.questions import ScanResult
from bot.commands.yaml_diff import yaml_diff
from bot.slack.messages import brief, pickers
from bot.slack.messages.blocks import (
    Block,
    Message,
    actions,
    button,
    code,
    context,
    escape,
    mention,
    section,
    words_in,
)
from bot.store.routines import Alerted
from playbooks import wording
from playbooks.fixes.kinds import git_pull_request
from playbooks.history.patterns import NEAR_MISSES
from playbooks.judge.report import WORST_FIRST
from playbooks.model.fix import Fix
from playbooks.model.report import Finding, MetricLine, Report, Role, Verdict
from playbooks.model.unread import Unread
from playbooks.what_if.outcome import Outcome

MOST_WORDS = 120
KEPT_FOR_A_REMARK = 8  # such as which target was taken
MOST_CAUSES, MOST_ROWS, MOST_DIFF_LINES = 4, 12, 12
SHORTEST_REASON = 15
# The narrow sum stands above, and a controller's error may spell out a selector as Go does.
_SUM = r"(?:counting pods without figures, )?ceil\([^)]*\) = "
_NEEDLESS = re.compile(rf": {_SUM}\d+|{_SUM}|/&LabelSelector\{{.*?Requirement\{{\}},\}}")
_WITH_A_SUM = ("hpa", "workload", "pods")  # families of causes


class Room(IntEnum):
    """For what follows each cause's reason."""

    TERSE = auto()
    EFFECT = auto()
    RISK = auto()


MARKS = {
    Verdict.HELD: ":red_circle:",
    Verdict.WAITING: ":hourglass_flowing_sand:",
    Verdict.FINE: ":white_check_mark:",
    Verdict.UNKNOWN: ":grey_question:",
}


def answer(
    report: Report,
    asked_by: str,
    conversation_id: str | None,
    remark: str = "",
    background: Sequence[str] = (),
    in_git: Sequence[Fix] = (),
) -> Message:
    """Without a conversation the fixes have no buttons, and `remark` says why. `background` is mrkdwn.

    The conversation offers the report's fixes, and then a pull request for each of `in_git`.
    """
    causes, headline = brief.causes_of(prose.told(report)), escape(by_own_names(report, report.headline), 400)
    head = [section(f"{MARKS[report.verdict]} *{headline}*"), *remarked(background[-1:])]
    if working := brief.narrow_sum(_deciding(report)[:1], report.findings):
        head.append(section(code(working, 600)))
    place = report.place.naming(report.target.cluster)
    foot = context(_unread(report), escape(f"{report.cost_told} {remark}", 300), _byline(place, asked_by))

    def draft(count: int, words: int, room: Room) -> list[Block]:
        body = _body(report, causes, count, words, in_git, room)
        return [*head, *body, _buttons(report, causes[:count], conversation_id, in_git), foot]

    # Every cause with its button matters more than a long reason.
    for count, room in product(range(max(1, min(MOST_CAUSES, len(causes))), 0, -1), reversed(Room)):
        words = MOST_WORDS - KEPT_FOR_A_REMARK - words_in(draft(count, 0, room))
        if words >= SHORTEST_REASON * (1 if room is Room.TERSE else 2):
            break
    return Message(headline, draft(count, words, room))


def by_own_names(report: Report, text: str) -> str:
    """A managed node group goes by its own name, not by its Auto Scaling group's."""
    for name, own in report.known_as.items():
        text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", own.replace("\\", ""), text)
    return text


def code_of(report: Report) -> str:
    return report.findings[0].code if report.findings else ""


def fix_button(fix: Fix, number: int, conversation_id: str, label: str = "") -> Block:
    return button(label or fix.summary, f"fix:{fix.kind}:{number}", f"{conversation_id}/{number}")


def git_buttons(report: Report, fixes: Iterable[Fix], in_git: Sequence[Fix], conversation_id: str) -> list[Block]:
    """Only the first fix's goes without saying which change it makes."""
    buttons = []
    for at, fix in enumerate(fixes):
        if fix in in_git:
            number, label = len(report.fixes) + in_git.index(fix), f"Pull request: {fix.summary}" if at else ""
            buttons.append(fix_button(git_pull_request.offer(fix, ""), number, conversation_id, label))
    return buttons


def _deciding(report: Report) -> list[MetricLine]:
    """None where the cause lies elsewhere, such as in a node that doesn't come."""
    first = report.findings[0] if report.findings else None
    own = [each for each in report.metrics if first and each.metric == first.facts.get("metric")]
    has_a_sum = first is None or first.code.partition(".")[0] in _WITH_A_SUM
    return [each for each in report.metrics if each.decides and has_a_sum] or own


def _body(
    report: Report, causes: Sequence[brief.Cause], count: int, words: int, in_git: Sequence[Fix], room: Room
) -> Iterator[Block]:
    def told(text: str, limit: int) -> str:
        return escape(by_own_names(report, text), limit)

    is_terse = room is Room.TERSE
    for at, cause in enumerate(causes[:count]):
        first, fix = cause.first, cause.fix
        reason = _reason(report, cause, words) if at == 0 else _further_reason(first, causes[0].first)
        yield from [section(text)] if (text := told(f"{reason} {cause.repeats}", 900)) else ()
        lines = []
        if fix and (at == 0 or room is Room.RISK):
            effect = brief.sentences(fix.effect.text)
            # A backtest is worth its words, and one that warns comes first.
            effect = [*effect[:1], *(each for each in effect[1:] if "replica-hours," in each and not is_terse)]
            effect = [fix.effect.text, fix.risk] if room is Room.RISK else effect
            lines.append(f"*{told(fix.summary, 120)}* → {told(' '.join(effect), 700)}")
        if fix and fix.reverted_by:
            lines.append(f":warning: {told(brief.sentences(fix.reverted_by)[0], 300)}")
        if (
            fix
            and at == 0
            and fix not in in_git
            and not is_terse
            and 0 < len(diff := yaml_diff(fix)) <= MOST_DIFF_LINES
        ):
            lines.append(code(diff, 600))
        yield from [section("\n".join(lines))] if lines else ()
    if causes[count:]:
        yield context(f"Details has {wording.plural(len(causes) - count, 'more cause')}.")


def _reason(report: Report, cause: brief.Cause, words: int) -> str:
    """With the time at which it ends, and with what to do where no fix applies."""
    clock = f"{report.ends_at.astimezone(UTC):%H:%M} UTC" if report.ends_at else ""
    end = f"It ends by {clock}." if clock not in report.headline else ""
    words -= len(end.split())
    advice = "" if cause.fix else brief.within(" ".join(cause.first.advice), words // 2)
    advice = "" if advice.endswith("…") else " ".join(e for e in brief.sentences(advice) if not e.endswith(":"))
    summary = _NEEDLESS.sub("", cause.first.summary) if report.metrics else cause.first.summary
    return " ".join(filter(None, [brief.within(summary, words - len(advice.split())), end * (words >= 0), advice]))


def _further_reason(finding: Finding, foremost: Finding) -> str:
    """A near miss is in the sum already, and "it will go" or "it is fine" would contradict what stands above."""
    if finding.code in NEAR_MISSES or finding.role > max(foremost.role, Role.UNCLEAR):
        return ""
    _, because, reason = finding.headline.partition(" because ")
    return brief.within(f"Also, {reason.replace(' also ', ' ')}" if because else finding.headline, 25)


def _buttons(
    report: Report, causes: Sequence[brief.Cause], conversation_id: str | None, in_git: Sequence[Fix]
) -> Block:
    requests = [fix.request for fix in report.fixes]
    best = {requests.index(each.fix.request): each.fix for each in causes if each.fix}
    buttons = [
        fix_button(fix, n, conversation_id, by_own_names(report, fix.summary))
        for n, fix in best.items()
        if conversation_id
    ]
    if conversation_id:
        buttons[:0] = git_buttons(report, (report.fixes[n] for n in best), in_git, conversation_id)
    again, details = (
        pickers.canned(label, report.target, text, text)
        for label, text in (("Re-check", "again"), ("Details", "details"))
    )
    return actions(*buttons, again, details)


def _unread(report: Report) -> str:
    failed = [prose.familiar(each.source) for each in report.unread if each.is_failure]
    reasons = {each.reason for each in report.unread if each.is_failure}
    why = f" ({brief.within(min(reasons), 14)})" if len(reasons) == 1 else ""
    return escape(f"Couldn't read {wording.names(list(dict.fromkeys(failed)), 3)}{why}.", 500) if failed else ""


def scan_answer(result: ScanResult, cluster: str, asked_by: str, remark: str = "") -> Message:
    tally = escape(result.headline, 400)
    troubled = [
        Alerted(each.target, each.verdict, code_of(each), by_own_names(each, each.headline))
        for each in result.reports
        if each.verdict is not Verdict.FINE
    ]
    foot = footer(result.place.naming(cluster), asked_by, result.gaps, f"{remark} {result.caveat}")
    return Message(tally, [section(f"*{tally}*"), *_by_cause(troubled), foot])


def storm_summary(causes: Sequence[Alerted], cluster: str) -> Message:
    counts = Counter(each.verdict for each in causes)
    tally = ", ".join(f"{counts[each]} {each}" for each in WORST_FIRST if counts[each])
    title = f"These alerts are about {wording.plural(len(causes), 'target')}: {tally}."
    worst_first = sorted(causes, key=lambda each: WORST_FIRST.index(each.verdict))
    return Message(title, [section(f"*{title}*"), *_by_cause(worst_first), context(_byline(cluster, ""))])


def _by_cause(answers: Iterable[Alerted]) -> Iterator[Block]:
    """In the order of each cause's worst."""
    alike: dict[object, list[Alerted]] = defaultdict(list)
    for each in answers:
        alike[each.verdict, each.code].append(each)
    for first, *others in list(alike.values())[:MOST_ROWS]:
        same = f"\nLikewise {escape(wording.names([each.target.path for each in others]), 250)}." if others else ""
        yield section(f"{MARKS[first.verdict]} {escape(first.headline, 400)}{same}", pickers.explain(first.target))
    if rest := sum(map(len, list(alike.values())[MOST_ROWS:])):
        yield context(f"{rest} more have other causes. A scan with -n is narrower.")


def what_if_answer(outcome: Outcome, asked_by: str, conversation_id: str | None = None) -> Message:
    headline, working = escape(outcome.headline, 700), brief.narrow_sum(outcome.metrics)
    blocks = [section(f":crystal_ball: *{headline}*"), context(escape(" · ".join(outcome.changes), 700))]
    blocks += [section(escape(" ".join(outcome.of_the_past), 1000))] if outcome.backtest else []
    blocks += [section(code(working, 1500))] if working else []
    blocks += [section(escape(" ".join(outcome.remarks), 2000))] if outcome.remarks else []
    if conversation_id:
        blocks.append(actions(*(fix_button(fix, n, conversation_id) for n, fix in enumerate(outcome.fixes))))
    place = outcome.place.naming(outcome.target.cluster)
    return Message(headline, [*blocks, footer(place, asked_by, outcome.unread, "Nothing was changed.")])


def footer(cluster: str, asked_by: str, unread: Sequence[Unread], remark: str) -> Block:
    return context(escape(" ".join(prose.gaps(unread)), 700), escape(remark, 400), _byline(cluster, asked_by))


def _byline(cluster: str, asked_by: str) -> str:
    return f"Cluster {escape(cluster, 400)}" + f" · asked by {mention(asked_by)}" * bool(asked_by)


def remarked(mrkdwn: Sequence[str]) -> list[Block]:
    return [context(*mrkdwn)] if mrkdwn else []
