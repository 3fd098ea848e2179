"""A rule. Acme's release tool undoes any scale-in of a workload or group that is marked as frozen."""

from collections.abc import Iterator
from datetime import UTC, datetime

from playbooks.api import Context, Effect, Finding, Rule

FREEZE = "acme.example/freeze-until"


def freeze(context: Context) -> Iterator[Finding]:
    marks = context.tags if context.kind == "asg" else context.annotations
    if marks is None or FREEZE not in marks:  # None is unread, which the answer already says
        return
    if marks[FREEZE] == "further-notice":
        yield Finding(
            code="acme.frozen",
            effect=Effect.HOLDS,
            headline=f"{context.name} is held by a release freeze.",
            summary=f"The release tool undoes any scale-in while {FREEZE} is set.",
            advice=("Ask the release manager to lift the freeze.",),
        )
    elif (end := datetime.fromisoformat(marks[FREEZE])) > context.now:
        yield Finding(
            code="acme.frozen",
            effect=Effect.WAITS,
            headline=f"{context.name} is in a release freeze until {end.astimezone(UTC):%Y-%m-%d %H:%M} UTC.",
            summary="The release tool undoes any scale-in until the freeze ends.",
            ends_at=end,
        )


RULE = Rule(kinds=("workload", "asg"), check=freeze)
