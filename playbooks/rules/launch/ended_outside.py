from collections.abc import Iterator

from playbooks import wording
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.launch.view import LaunchView

REPEATED = 3


@rule("launch.ended-outside", applies_to=scopes.LAUNCHES, rank=Rank.FAILED_START + 9)
def ended_outside(launches: LaunchView) -> Iterator[Found]:
    """New instances were reclaimed as Spot capacity, or stopped or terminated from outside the group. That is held
    after three in a row, and otherwise a note.
    """
    if (taken := launches.taken) and not launches.view.group.is_torn_down:
        cause = taken[0].removal.cause if taken[0].removal else ""
        facts = {
            "instances": [each.instance_id for each in taken],
            "lived": taken[0].age,
            "cause": cause.partition("in response to ")[2].partition(".")[0] or cause,
        }
        look = wording.aws("ec2", "DescribeInstances", {"InstanceIds": [taken[0].instance_id]})
        yield Found(Role.HOLDS if len(taken) >= REPEATED else Role.NOTE, facts, commands=[look])
