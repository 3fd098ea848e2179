"""How far a group is over its desired capacity."""

from playbooks.model.aws.groups import IN_SERVICE, LAUNCH_WAIT, Group, capacity_of


def surplus_in_service(group: Group) -> int:
    """Without what waits on a launch hook, and 0 where every instance weighs more than the excess."""
    excess = group.surplus - capacity_of(group.members_in(LAUNCH_WAIT))
    lightest = min((member.weighted_capacity for member in group.members_in(IN_SERVICE)), default=1)
    return excess if excess >= lightest else 0
