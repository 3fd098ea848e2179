"""Sets Cluster Autoscaler's tags on a group."""

from playbooks import wording
from playbooks.fixes import (
    AwsAction,
    Draft,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    removal,
)
from playbooks.fixes.group_calls import for_the_future, group_call
from playbooks.fixes.safety.zones import rebalancing_risk
from playbooks.model.meta import Path
from playbooks.model.secrets import REMOVED
from playbooks.views.group.view import GroupView

KIND = FixKind(
    name="asg.tag",
    does="It sets `k8s.io/cluster-autoscaler/` tags. A label is tagged only if a node or a plain tag of the group "
    "shows it. A tag that lets the autoscaler remove nodes can't be undone.",
    never="It never sets any other tag.",
    undoable=Undoable.DEPENDS,
    removes=removal.of_group(lambda group, _: group.capacity - group.min_size),
    needs=(AwsAction("autoscaling:CreateOrUpdateTags"), AwsAction("autoscaling:DeleteTags")),
)


class TagGroup(StoredEdit, frozen=True, tag="tag-group"):
    tags: tuple[tuple[str, str], ...]


@builds(TagGroup, on=GroupView)
def tag(view: GroupView, edit: TagGroup) -> Draft:
    # Other tags may gate access, to this bot too.
    if not all(key.startswith("k8s.io/cluster-autoscaler/") for key, _ in edit.tags):
        raise Refused("only Cluster Autoscaler's own tags are set")
    if any(REMOVED in key + value for key, value in edit.tags):
        raise Refused("part of that tag was removed from these files, since it looked like a secret")
    resource = {"ResourceId": view.group.name, "ResourceType": "auto-scaling-group"}
    inherited = {each.key for each in view.group.tag_list if each.propagate_at_launch}
    tags = [resource | {"Key": key, "Value": value, "PropagateAtLaunch": key in inherited} for key, value in edit.tags]
    values: dict[Path, str] = {("Tags", key): value for key, value in edit.tags}
    call = group_call(view, "CreateOrUpdateTags", {"Tags": tags}, values)
    text = "The autoscaler reads tags each minute. If it remembers an earlier node of the group, only after a restart."
    risk = "The tag tells the autoscaler what to expect, and puts nothing on real nodes."
    removes = any("/node-template/" not in key or "/autoscaling-options/" in key for key, _ in edit.tags)
    if removes:
        text, risk = (
            "The autoscaler reads tags each minute.",
            "It then removes the nodes of this group that it finds unneeded." + rebalancing_risk(view),
        )
    shown = wording.names([f"{key.partition('node-template/')[2] or key}={value}" for key, value in edit.tags], 2)
    return Draft(
        KIND,
        f"Tag the group with {shown}",
        for_the_future(view, text, call),
        risk,
        (call,),
        is_reversible=not removes,
    )
