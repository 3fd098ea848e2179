"""How far a group is over its desired capacity."""

from playbooks.model import IN_SERVICE, LAUNCH_WAIT, Group, capacity_of


def surplus_in_service(group: Group) -> int:
    """Without what waits on a launch hook, and 0 where every instance weighs more than the excess."""
    excess = group.surplus - capacity_of(group.members_in(LAUNCH_WAIT))
    lightest = min((member.weighted_capacity for member in group.members_in(IN_SERVICE)), default=1)
    return excess if excess >= lightest else 0


def is_changing_size(group: Group) -> bool:
    """Its instances have yet to follow the desired capacity, so what sets that is beside the point."""
    is_in_flux = any(member.lifecycle_state != IN_SERVICE for member in group.instances if member.has_known_state)
    return is_in_flux or bool(surplus_in_service(group)) or group.surplus < 0
