"""What AWS's AZRebalance process does to a group whose zones are uneven.

It launches in the emptiest zone and then terminates in a fuller one, without a look at what runs there.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from playbooks.model import IN_SERVICE, Group, Member

# Rebalancing ends no instance while any of these is suspended.
REBALANCING_PROCESSES = ("AZRebalance", "Launch", "Terminate")


@dataclass(frozen=True)
class Imbalance:
    capacity: dict[str, int]  # by zone, once the group has its desired capacity
    short_zones: list[str]  # where AWS would launch
    exposed: list[Member]  # the instances in service that AWS would choose from


def rebalances(group: Group, *, resumed: str = "") -> bool:
    """Whether AWS keeps this group's zones even, or would with one more process resumed."""
    is_stopped = any(group.suspension(process) for process in REBALANCING_PROCESSES if process != resumed)
    zones = {*group.availability_zones, *(member.availability_zone for member in group.instances)} - {""}
    return len(zones) > 1 and not is_stopped and not group.is_torn_down


def imbalance(group: Group, desired: int, leaving: Sequence[Member] = ()) -> Imbalance | None:
    """At this desired capacity, without those that leave. None where rebalancing would end nothing in service."""
    staying = [member for member in group.members_counted if member not in leaving]
    if not group.availability_zones or not all(member.availability_zone for member in staying):
        return None
    removable = [member for member in staying if member.lifecycle_state == IN_SERVICE and not member.is_protected]
    capacity, unprotected = _by_zone(staying), _by_zone(removable)
    _settle(capacity, unprotected, group.availability_zones, desired)

    def short_zones(member: Member) -> set[str]:
        """Those that AWS would move it to. A zone that was taken off the group is emptied."""
        zone = member.availability_zone
        if unprotected[zone] <= 0:
            return set()
        if zone not in group.availability_zones:
            return set(group.availability_zones)
        return {each for each in group.availability_zones if capacity[zone] - capacity[each] > member.weighted_capacity}

    exposed = [member for member in removable if short_zones(member)]
    if not exposed:
        return None
    zones = sorted({*group.availability_zones, *capacity})
    short = sorted({zone for member in exposed for zone in short_zones(member)})
    return Imbalance({zone: capacity[zone] for zone in zones}, short, exposed)


def fullest_zone_first(group: Group, members: Sequence[Member]) -> list[Member]:
    """The order in which these can leave without unbalancing the zones on the way."""
    capacity, left, ordered = _by_zone(group.members_counted), list(members), []
    while left:
        member = max(left, key=lambda each: capacity[each.availability_zone])
        capacity[member.availability_zone] -= member.weighted_capacity
        left.remove(member)
        ordered.append(member)
    return ordered


def _settle(capacity: Counter[str], unprotected: Counter[str], zones: Sequence[str], desired: int) -> None:
    """Ordinary scaling evens the zones first: it launches in the emptiest, and removes from the fullest."""
    surplus = capacity.total() - desired
    for _ in range(-surplus):
        capacity[min(sorted(zones), key=capacity.__getitem__)] += 1
    for _ in range(min(surplus, unprotected.total())):
        fullest = max(sorted(+unprotected), key=capacity.__getitem__)
        capacity[fullest] -= 1
        unprotected[fullest] -= 1


def _by_zone(members: Iterable[Member]) -> Counter[str]:
    capacity: Counter[str] = Counter()
    for member in members:
        capacity[member.availability_zone] += member.weighted_capacity
    return capacity
