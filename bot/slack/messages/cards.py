"""A plan as an approval card, and its results as thread replies."""

import re
from collections.abc import Sequence

from bot.changes import policy
from bot.changes.announcing import is_posting_over
from bot.errors import DEFAULT_COMMAND
from bot.settings import Approvals
from bot.slack.messages.blocks import (
    Block,
    Message,
    actions,
    button,
    context,
    escape,
    local_time,
    mention,
    section,
    whole_code,
)
from bot.store.records import Plan, State, applied
from playbooks import wording
from playbooks.fixes.kinds.git_pull_request import KIND as PULL_REQUEST
from playbooks.model.steps import InstanceCall, OpenPullRequest

MOST_MENTIONS = 10
_REPEAT = "Slack didn't confirm the first try at this message, so it may be a repeat."
_UNPOSTED = ":warning: Slack didn't confirm the message with this result, so the thread may lack it."
_MADE = (State.WATCHING, State.VERIFIED, State.UNEXERCISED, State.UNVERIFIED)
_STATUS = {
    State.APPROVED: ":gear: Applying.",
    State.WATCHING: ":eyes: Applied, and watching for the effect.",
    State.VERIFIED: ":white_check_mark: Done, and verified:",
    State.UNEXERCISED: ":ballot_box_with_check: Applied, not yet exercised.",
    State.UNVERIFIED: ":warning: Applied, but the predicted effect hasn't shown.",
    State.REVERTED: ":leftwards_arrow_with_hook: Applied, and then reverted.",
    State.FAILED: ":x: Failed.",
    State.STALE: ":no_entry: Stopped by the check before the write.",
    State.REJECTED: ":no_entry_sign: Rejected, so nothing was written.",
    State.EXPIRED: ":alarm_clock: Expired.",
}


def card(plan: Plan, approvals: Approvals, command: str = DEFAULT_COMMAND) -> Message:
    fix, target = plan.fix, plan.fix.request.target
    title = escape(f"{fix.summary}: {target.path} in cluster {target.cluster}", 600)
    consequences = [f"*Effect* {escape(fix.effect.text, 500)}", f"*Risk* {escape(fix.risk, 1600)}"]
    if plan.frees:
        consequences.insert(1, f"*Should free* {escape(wording.names(plan.frees, 6), 500)}")
    if not fix.is_reversible:
        consequences.append("This can't be undone.")
    elif plan.state is State.PROPOSED:
        by_hand = (
            "Closing the request takes it back." if fix.kind == PULL_REQUEST.name else "This can be undone, by hand."
        )
        consequences.append("This can be undone by button." if plan.inverses else by_hand)
    if fix.reverted_by:
        consequences.append(f":warning: {escape(fix.reverted_by, 1500)}")
    blocks = [section(f"*{title}*"), *whole_code(fix.change), *map(section, consequences)]
    proposed = f"Proposed by {mention(plan.proposed_by)}"
    if plan.state is not State.PROPOSED:
        verb = "rejected" if plan.state is State.REJECTED else "approved"
        decided = f" · {verb} by {mention(plan.decided_by)}" if plan.decided_by else ""
        told = map(section, [_status(plan, command), *_late(plan.late_results)])
        footer = context(proposed + decided, _alone(plan), _UNPOSTED if is_posting_over(plan) else "")
        return Message(title, [*blocks, *told, *_follow_up(plan), footer])

    approvers = policy.approvers_of(approvals, fix)
    who = ", ".join(map(mention, approvers[:MOST_MENTIONS])) + (" and others" if approvers[MOST_MENTIONS:] else "")
    second = ", but not the proposer" if policy.needs_second_person(approvals, fix) else ""
    buttons = actions(button("Approve", "approve", plan.id, "primary"), button("Reject", "reject", plan.id, "danger"))
    footer = context(f"{proposed} · may approve: {who}{second} · expires at {local_time(plan.expires_at)}")
    return Message(f"Approval needed. {title}", [*blocks, buttons, footer])


def result(plan: Plan, command: str = DEFAULT_COMMAND) -> Message | None:
    """None where the card's own change says enough."""
    is_unanswered = plan.state is State.EXPIRED and not plan.decided_by
    is_told = plan.state in (plan.announced, State.APPROVED) or is_unanswered
    news = [*([] if is_told else [_status(plan, command)]), *_late(plan.late_results[plan.late_announced :])]
    if not news:
        return None
    if plan.fix.reverted_by and plan.state in _MADE and not is_told:
        news.insert(1, f":warning: {escape(plan.fix.reverted_by, 1500)}")
    about = escape(f"Cluster {plan.fix.request.target.cluster} · {plan.fix.summary}", 500)
    footer = context(about, _alone(plan), _REPEAT if plan.unconfirmed_posts else "")
    return Message(news[-1] if is_told else news[0], [*map(section, news), *_follow_up(plan), footer])


def _late(results: Sequence[str]) -> list[str]:
    return [f":warning: Late result. {escape(' '.join(results), 2500)}"] if results else []


def _follow_up(plan: Plan) -> list[Block]:
    buttons = [button("Undo", "undo", plan.id)] if plan.undoing and plan.state is not State.REVERTED else []
    if plan.has_stopped:
        buttons.append(button("Propose again", "again", plan.id))
    return [actions(*buttons)] if buttons else []


def _alone(plan: Plan) -> str:
    reason = escape(plan.break_glass, 500)
    return f":rotating_light: Break-glass, without a second person: {reason}" if reason else ""


def _status(plan: Plan, command: str) -> str:
    if plan.state is State.UNEXERCISED and isinstance(step := plan.fix.steps[0], OpenPullRequest):
        return _opened(plan, step)
    is_prediction_next = plan.state in (State.WATCHING, State.UNEXERCISED)
    detail = f"Predicted: {plan.fix.effect.text} {plan.outcome}" if is_prediction_next else plan.outcome
    made = applied(plan.fix.steps, plan.journal)
    saved = [step.ref.name for step in made if isinstance(step, InstanceCall) and step.saves_console]
    detail += f" Any console output is saved: {command} console {saved[0]}" if saved else ""
    if plan.frees and plan.state in (State.UNEXERCISED, State.VERIFIED):
        detail += f" This thread will hear whether {wording.names(plan.frees, 3)} went."
    status = _STATUS[State.WATCHING if plan.frees and plan.state is State.UNEXERCISED else plan.state]
    return f"{status} {escape(detail, 2500)}".strip()


def _opened(plan: Plan, step: OpenPullRequest) -> str:
    link = plan.journal[0].detail
    where = f"<{link}>" if re.fullmatch(r"https?://[^\s<>|&]+", link) else escape(f"from {step.branch}", 200)
    told = "Nothing changes until it is merged and deployed, and this thread will hear when it has been."
    return f":inbox_tray: The pull request is open: {where} {told}"
