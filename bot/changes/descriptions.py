"""What a pull request says of itself."""

import textwrap

from bot.store.records import Plan
from playbooks.fixes.kinds.git_pull_request import SUMMARY, ThroughGit
from playbooks.model.secrets import redact


def title_of(plan: Plan) -> str:
    fix = plan.fix
    change = fix.summary.removeprefix(f"{SUMMARY}: ")
    return " ".join(f"{change} for {fix.request.target.path}".split())[:200]


def description_of(plan: Plan) -> str:
    """Text from the cluster goes into code blocks, where it mentions nobody and gives GitLab no command."""
    fix, edit = plan.fix, plan.fix.request.edit
    parts = {
        "Cause": edit.cause if isinstance(edit, ThroughGit) else "",
        "Predicted effect": fix.effect.text,
        "Risk": fix.risk,
    }
    blocks = [f"**{name}**\n\n```\n{_wrapped(text)}\n```" for name, text in parts.items() if text]
    people = f"Proposed by {plan.proposed_by} and approved by {plan.decided_by} in Slack, as plan `{plan.id}`."
    return "\n\n".join([*blocks, "Rendered before and after, the source differs by this change alone.", people])


def _wrapped(text: str) -> str:
    return textwrap.fill(redact(text).replace("`", "'"), 100, break_long_words=False, break_on_hyphens=False)
