"""A savings plan as a message."""

import itertools
from collections.abc import Sequence

from bot.commands import prose
from bot.slack.messages import answers
from bot.slack.messages.blocks import Message, actions, context, escape, section
from playbooks import wording
from playbooks.model.fix import Fix
from playbooks.savings.plan import Savings

MOST_STEPS, MOST_BUTTONS, MOST_FURTHER = 5, 4, 3


def offered(plan: Savings) -> list[tuple[Fix, Sequence[str]]]:
    """The fixes that get a button, each with the nodes of its step."""
    return [(fix, step.frees) for step in plan.steps[:MOST_STEPS] for fix in step.fixes[:MOST_BUTTONS]]


def savings_answer(plan: Savings, asked_by: str, conversation_id: str | None, remark: str = "") -> Message:
    headline, numbers = escape(plan.headline, 400), itertools.count()
    blocks = [section(f":moneybag: *{headline}*")]
    for place, step in enumerate(plan.steps[:MOST_STEPS], 1):
        blocks.append(section(f"*{place}.* {escape(step.summary, 450)}"))
        fixes = zip(step.fixes[:MOST_BUTTONS], numbers, strict=False)
        buttons = [answers.fix_button(fix, n, conversation_id or "") for fix, n in fixes]
        blocks += [actions(*buttons)] if conversation_id else []
    if rest := plan.steps[MOST_STEPS:]:
        nodes = wording.plural(sum(len(each.frees) for each in rest), "node")
        blocks.append(context(f"{len(rest)} more steps free {nodes}. `scalewhy savings` in a terminal lists them all."))
    if further := [f"• {escape(each.summary, 300)}" for each in plan.further[:MOST_FURTHER]]:
        blocks.append(section("\n".join(["*Beyond that, by hand, and at most:*", *further])))
    blocks.append(context(escape(" ".join([prose.namespace_totals(plan), *plan.remarks]), 900)))
    return Message(headline, [*blocks, answers.footer(plan.place.naming(plan.cluster), asked_by, plan.unread, remark)])
