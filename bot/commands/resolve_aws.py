"""From a typed group name or instance id to what it means."""

from difflib import get_close_matches

from bot.errors import BadInput, Unreachable
from playbooks.model import kinds
from playbooks.model.aws.groups import Group
from playbooks.model.cluster import Node
from playbooks.model.kinds import Ref
from playbooks.model.unread import Gap, Unread, or_empty
from playbooks.model.world import World

_HOW_TO_SAVE = "aws autoscaling describe-auto-scaling-groups > groups.json"
_HOW_TO_SET_UP = "Set AWS_REGION, or the cluster's region in the settings"


def find_group(world: World, name: str) -> Ref | Unread | None:
    """Names are case-sensitive, but one that differs only in case is meant if it is the only one."""
    found = world.account.source.find(Group, [name])
    if isinstance(found, Unread) and found.gap is not Gap.NOT_SAVED:
        return found
    names = [each.name for each in or_empty(found)] or [each for each in _names(world) if each.lower() == name.lower()]
    return Ref(world.cluster, kinds.GROUP, "", names[0]) if len(names) == 1 else None


def resolve_group(world: World, name: str) -> Ref:
    found = find_group(world, name)
    if isinstance(found, Unread):
        raise unreachable(f"asg/{name}", found)
    if found is None:
        hint = f" Did you mean {' or '.join(near)}?" if (near := groups_like(world, name)) else ""
        hint = hint or (f" Save it with: {_HOW_TO_SAVE}" if world.is_partial else "")
        raise BadInput(f"No asg/{name} in {_place(world)}.{hint}")
    return found


def resolve_instance(world: World, instance_id: str) -> Ref:
    group = world.account.group_name_of(instance_id)
    # One of Karpenter's is in no group, and without AWS its node still has an answer.
    nodes = () if isinstance(group, str) else or_empty(world.source.list(kinds.NODE, ""))
    if node := next((each for each in nodes if isinstance(each, Node) and each.instance_id == instance_id), None):
        return world.ref(node)
    if isinstance(group, Unread) and group.gap is not Gap.NOT_SAVED:
        raise unreachable(instance_id, group)
    if not isinstance(group, str):
        raise BadInput(f"{instance_id} is in no Auto Scaling group in {_place(world)}.")
    resolve_group(world, group)
    return Ref(world.cluster, kinds.INSTANCE, "", instance_id)


def groups_like(world: World, name: str) -> list[str]:
    names = _names(world)
    near = [*get_close_matches(name, names), *(each for each in names if name.lower() in each.lower())]
    return [f"asg/{each}" for each in dict.fromkeys(near)][:3]


def unreachable(what: str, unread: Unread) -> Unreachable:
    hint = f" {_HOW_TO_SET_UP}." if unread.gap is Gap.NOT_SET_UP else ""
    return Unreachable(f"Can't look for {what}: {unread.reason}.{hint}")


def _names(world: World) -> list[str]:
    return sorted(each.name for each in or_empty(world.account.source.find(Group, ())))


def _place(world: World) -> str:
    return "these files" if world.is_partial else f"the account and region of cluster {world.cluster}"
