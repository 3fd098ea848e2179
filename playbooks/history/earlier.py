"""What was held since the last digest, and isn't now."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import NamedTuple

from playbooks.history.account import history_of
from playbooks.model.kinds import Ref
from playbooks.model.past import Span
from playbooks.model.report import Finding, Role
from playbooks.model.world import World


class Earlier(NamedTuple):
    target: Ref
    finding: Finding  # made up of the period, so that mutes and marks apply to it
    excess_replica_hours: float


def held_earlier(world: World, targets: Iterable[Ref], span: Span, zone: tzinfo) -> list[Earlier]:
    """The costliest first."""
    found = []
    for target in targets:
        past = history_of(world.afresh(), target, span, zone)
        if period := past.lasting_hold:
            finding = Finding(period.cause.code, target, Role.HOLDS, past.sentence(period), "")
            found.append(Earlier(target, finding, past.excess_replica_hours))
    return sorted(found, key=lambda each: (-each.excess_replica_hours, each.target))
