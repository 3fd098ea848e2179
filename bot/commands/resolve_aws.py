"""From a typed group name or instance id to what it means."""

from difflib import get_close_matches

from bot.commands.targets import Target
from bot.errors import BadInput, Problem, Unresolved, problem_of
from playbooks import wording
from playbooks.model import kinds
from playbooks.model.aws.groups import Group
from playbooks.model.cluster import Node
from playbooks.model.kinds import Ref
from playbooks.model.unread import Gap, Unread, or_empty
from playbooks.model.world import World
from playbooks.views.group.view import GroupView

_HOW_TO_SAVE = "aws autoscaling describe-auto-scaling-groups > groups.json"
_HOW_TO_SET_UP = "Set AWS_REGION, or the cluster's region in the settings"


def find_group(world: World, name: str) -> Ref | Unread | None:
    """Names are case-sensitive, but one that differs only in case is meant if it is the only one."""
    found = world.account.source.find(Group, [name])
    if isinstance(found, Unread) and found.gap is not Gap.NOT_SAVED:
        return found
    names = [each.name for each in or_empty(found)] or [each for each in _names(world) if each.lower() == name.lower()]
    return Ref(world.cluster, kinds.GROUP, "", names[0]) if len(names) == 1 else None


def resolve_group(world: World, name: str, arn: str = "") -> Ref:
    found = find_group(world, name)
    if isinstance(found, Unread):
        raise unreachable(f"asg/{name}", found)
    if found is None:
        hint = f" Did you mean {' or '.join(near)}?" if (near := groups_like(world, name)) else ""
        hint = hint or (f" Save it with: {_HOW_TO_SAVE}" if world.is_partial else "")
        choices = (Ref(world.cluster, kinds.GROUP, "", each.removeprefix("asg/")) for each in near)
        raise Unresolved(f"No asg/{name} in {_place(world)}.{hint}", choices)
    group = world.account.group(found.name) if arn else None
    if isinstance(group, Group) and group.arn and not _is_at_home(group.arn, arn):
        other = f"That ARN is in {_home_of(arn)}, but the asg/{name} that is read here is in {_home_of(group.arn)}."
        raise BadInput(f"{other} Name its cluster with --cluster.")
    return found


def resolve_node_group(world: World, target: Target) -> Ref:
    """A node group, by its name or its ARN, means its Auto Scaling group."""
    groups, (cluster, _, name) = world.account.groups(), target.name.rpartition("/")
    if isinstance(groups, Unread):
        raise unreachable(f"node group {name}", groups)
    found = [each for each in node_groups_named(world, name) if cluster in ("", each.tags.get("eks:cluster-name"))]
    if not found:
        raise Unresolved(f"No group of node group {target.name} in {_place(world)}.", ())
    if len(found) > 1:
        choices = [GroupView(world, each).ref for each in found]
        raise Unresolved(
            f"Node group {name} could mean {wording.names([each.name for each in found])}. Pick one.", choices
        )
    return resolve_group(world, found[0].name, target.arn)


def node_groups_named(world: World, name: str) -> list[Group]:
    """Other clusters in the account often have one of the same name."""
    found = [
        each for each in or_empty(world.account.source.find(Group, ())) if each.node_group_name.lower() == name.lower()
    ]
    own = [each for each in found if found[1:] and not GroupView(world.afresh(), each).cluster.is_another_clusters]
    return own or found


def resolve_instance(world: World, instance_id: str) -> Ref:
    group = world.account.group_name_of(instance_id)
    # One of Karpenter's is in no group, and without AWS its node still has an answer.
    nodes = () if isinstance(group, str) else or_empty(world.source.list(kinds.NODE, ""))
    if node := next((each for each in nodes if isinstance(each, Node) and each.instance_id == instance_id), None):
        return world.ref(node)
    if isinstance(group, Unread) and group.gap is not Gap.NOT_SAVED:
        raise unreachable(instance_id, group)
    if not isinstance(group, str):
        raise Unresolved(f"{instance_id} is in no Auto Scaling group in {_place(world)}.", ())
    resolve_group(world, group)
    return Ref(world.cluster, kinds.INSTANCE, "", instance_id)


def groups_like(world: World, name: str) -> list[str]:
    names = _names(world)
    near = [*get_close_matches(name, names), *(each for each in names if name.lower() in each.lower())]
    return [f"asg/{each}" for each in dict.fromkeys(near)][:3]


def unreachable(what: str, unread: Unread) -> Problem:
    hint = f" {_HOW_TO_SET_UP}." if unread.gap is Gap.NOT_SET_UP else ""
    return problem_of(unread, f"Can't look for {what}: {unread.reason}.{hint}")


def _is_at_home(arn: str, asked: str) -> bool:
    """A console link names no account."""
    return all(
        wanted in ("", own) for own, wanted in zip(_region_and_account(arn), _region_and_account(asked), strict=True)
    )


def _home_of(arn: str) -> str:
    return " of account ".join(filter(None, _region_and_account(arn)))


def _region_and_account(arn: str) -> list[str]:
    return [*arn.lower().split(":"), "", "", "", "", ""][3:5]


def _names(world: World) -> list[str]:
    return sorted(each.name for each in or_empty(world.account.source.find(Group, ())))


def _place(world: World) -> str:
    return "these files" if world.is_partial else f"the account and region of cluster {world.cluster}"
