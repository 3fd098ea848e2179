from collections.abc import Iterator

from playbooks.fixes.instance_calls import empty_ones
from playbooks.fixes.kinds.asg_clear_protection import ClearProtection
from playbooks.model import IN_SERVICE, capacity_of, ids
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.group.surplus import surplus_in_service
from playbooks.views.group.view import GroupView


@rule("asg.protected", applies_to=scopes.GROUP_SURPLUS, rank=Rank.REMOVAL_BLOCKER + 5)
def protected(view: GroupView) -> Iterator[Found]:
    """The desired capacity fell, and too few instances are free of scale-in protection."""
    serving = view.group.members_in(IN_SERVICE)
    members = [member for member in serving if member.is_protected]
    free = capacity_of(serving) - capacity_of(members)
    if not members or surplus_in_service(view.group) - free < max(1, min(each.weighted_capacity for each in members)):
        return
    said = next((each for each in view.activities[:5] if each.says("protected from scale-in")), None)
    facts = {"instances": ids(members), "said": (said.status_message or said.description) if said else ""}
    yield Found(Role.HOLDS, facts, edits=[ClearProtection(empty_ones(view, ids(members)))])
