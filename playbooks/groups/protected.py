from collections.abc import Iterator

from playbooks.fixes.instances import empty_ones
from playbooks.groups.findings import finding
from playbooks.groups.surplus import surplus_in_service
from playbooks.model.aws.groups import IN_SERVICE, capacity_of, ids
from playbooks.model.edits import ClearProtection
from playbooks.model.report import Finding, Role
from playbooks.views.group.view import GroupView


def protected(view: GroupView) -> Iterator[Finding]:
    """Desired capacity fell, and too few instances are free to go."""
    serving = view.group.members_in(IN_SERVICE)
    members = [member for member in serving if member.is_protected]
    free = capacity_of(serving) - capacity_of(members)
    if not members or surplus_in_service(view.group) - free < max(1, min(each.weighted_capacity for each in members)):
        return
    said = next((each for each in view.activities[:5] if each.says("protected from scale-in")), None)
    facts = {"instances": ids(members), "said": (said.status_message or said.description) if said else ""}
    yield finding(view, "asg.protected", Role.HOLDS, facts, edits=[ClearProtection(empty_ones(view, ids(members)))])
