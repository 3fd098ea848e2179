"""Which of a group's instances are nodes, and what they run.

Only the group's own cluster can show that an instance runs nothing, and one account often holds several.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from playbooks import wording
from playbooks.model import Group, Node, Pod, Unread, World, cached_property, ids, kinds, or_empty
from playbooks.model.aws.machines import Instance
from playbooks.model.unread import Gap
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler

_NAMING_TAGS = ("eks:cluster-name", "aws:eks:cluster-name", "alpha.eksctl.io/cluster-name", "KubernetesCluster")
_NAME_IN_KEY = re.compile(r"(?:kubernetes\.io/cluster|k8s\.io/cluster-autoscaler)/(?!enabled$|disabled$)([^/]+)")
NODES_SAMPLED = 5


def clusters_named(tags: Mapping[str, str]) -> set[str]:
    in_keys = {found[1] for key in tags if (found := _NAME_IN_KEY.fullmatch(key))}
    return in_keys | {tags[key] for key in _NAMING_TAGS if tags.get(key)}


def _indexed(nodes: Sequence[Node]) -> tuple[dict[str, Node], dict[str, Node]]:
    by_address = {
        address: node
        for node in nodes
        if not node.instance_id
        for address in (node.name, *(each.address for each in node.status.addresses))
    }
    return {node.instance_id: node for node in nodes}, by_address


class Membership:
    def __init__(self, world: World, group: Group, machines: Mapping[str, Instance]) -> None:
        self._world, self._group, self._machines = world, group, machines
        self.cluster_names = clusters_named(group.tags).union(
            *(clusters_named(each.tags) for each in machines.values())
        )
        self._is_tagged = bool(self.cluster_names) or any(key.startswith("k8s.io/") for key in group.tags)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """By instance id. A node without a provider id is known by its address."""
        listed = or_empty(self._listed)
        by_id, by_address = self._world.derived("nodes by instance", lambda: _indexed(listed))
        found = {}
        for name in ids(self._group.instances):
            machine = self._machines.get(name)
            addresses = [name, *filter(None, (machine.private_dns_name, machine.private_ip_address) if machine else ())]
            if node := by_id.get(name) or next((by_address[each] for each in addresses if each in by_address), None):
                found[name] = node
        return found

    @property
    def is_kubernetes(self) -> bool:
        return self._is_tagged or bool(self.nodes)

    @cached_property
    def why_nodes_are_unknown(self) -> str:
        """Why it can't be told which instances are nodes."""
        listed, machines = self._listed, self._world.account.instance_list(sorted(ids(self._group.instances)))
        if isinstance(machines, Unread) and machines.is_failure and not self.is_kubernetes:
            return f"its instances' tags, which would name their cluster, can't be read ({machines.reason})"
        if isinstance(listed, Unread):
            return f"its cluster can't be read ({listed.reason})" if self._is_tagged or listed.is_failure else ""
        if self._is_tagged and not self.nodes and not self._is_same_cluster():
            name = wording.names(sorted(self.cluster_names)) or "a cluster"
            return f"it is tagged for {name}, and nothing shows that to be the cluster that was read"
        return ""

    @cached_property
    def autoscaler(self) -> Autoscaler | Unread | None:
        """The cluster's, whether or not it manages this group."""
        if not self.is_kubernetes:
            return None
        if self.why_nodes_are_unknown and not (isinstance(self._listed, Unread) and self._is_discovered):
            return Unread("Cluster Autoscaler", self.why_nodes_are_unknown, self._gap)
        return self._found_autoscaler

    @property
    def is_another_clusters(self) -> bool:
        return bool(self.cluster_names and self.why_nodes_are_unknown and self._our_names)

    def work_on(self, instance_id: str) -> list[Pod] | Unread:
        """The pods, other than DaemonSets', that would die with the instance."""
        if self.why_nodes_are_unknown:
            return Unread("nodes", self.why_nodes_are_unknown, self._gap)
        node = self.nodes.get(instance_id)
        if node is None:
            is_untraceable = instance_id not in self._machines and self.is_kubernetes
            if is_untraceable and any(not each.spec.provider_id for each in or_empty(self._listed)):
                return Unread("nodes", "some nodes have no provider id, and its address can't be read", self._gap)
            return []
        pods = self._world.pods_on(node.name)
        if isinstance(pods, Unread):
            return Unread(pods.source, f"the pods on {node.name} can't be read ({pods.reason})", pods.gap)
        return sorted((pod for pod in pods if not pod.is_daemon and not pod.is_finished), key=lambda pod: pod.path)

    def harm_in_ending(self, instance_ids: Sequence[str]) -> str:
        """Why these instances must not be made to go."""
        for name in instance_ids:
            work = self.work_on(name)
            if isinstance(work, Unread):
                return f"{name} may be running pods: {work.reason}"
            if work:
                return f"{name} runs {wording.names([pod.path for pod in work], 6)}"
        return ""

    @property
    def _gap(self) -> Gap:
        return self._listed.gap if isinstance(self._listed, Unread) else Gap.SKIPPED

    def _is_of_another_group(self, unread: Unread) -> bool:
        instances = {each for each in unread.concerns if each.startswith("i-")}
        return bool(instances) and instances.isdisjoint(ids(self._group.instances))

    @cached_property
    def _listed(self) -> Sequence[Node] | Unread:
        if self._is_tagged:
            listed = self._world.nodes()
            # A node that can't be decoded says nothing about a group that it is known not to be in.
            is_anothers = isinstance(listed, Unread) and self._is_of_another_group(listed)
            return or_empty(listed) if is_anothers else listed
        # A plain group's answer doesn't lack anything for want of a cluster.
        found = self._world.source.list(kinds.NODE, "")
        if isinstance(found, Unread):
            return (
                self._world.lacks(replace(found, lacks="whether its instances are nodes"))
                if found.is_failure
                else found
            )
        return [node for node in found if isinstance(node, Node)]

    @cached_property
    def _found_autoscaler(self) -> Autoscaler | Unread | None:
        return find_autoscaler(self._world)

    @property
    def _is_discovered(self) -> bool:
        """The cluster's autoscaler names the group, or looks for a tag that names its cluster."""
        found = self._found_autoscaler
        if not isinstance(found, Autoscaler):
            return False
        is_sought = any(clusters_named(tags) & self.cluster_names for tags in found.discovery)
        is_named = found.explicit_bounds(self._group.name) is not None
        return is_sought or is_named or (found.container is None and found.speaks_of(self._group.name))

    def _is_same_cluster(self) -> bool:
        return self._is_discovered or bool(self.cluster_names & (self._our_names or {self._world.cluster}))

    @cached_property
    def _our_names(self) -> set[str]:
        """What the cluster that was read is called, going by its nodes."""
        nodes, account = or_empty(self._listed), self._world.account
        ours = {node.instance_id for node in nodes if node.instance_id}
        names = {name for node in nodes if (name := node.metadata.labels.get("alpha.eksctl.io/cluster-name"))}
        for machine in account.instances(sorted(ours)[:NODES_SAMPLED]).values():
            names |= clusters_named(machine.tags)
        if ours and not names:
            siblings = (each for each in or_empty(account.groups()) if ours.intersection(ids(each.instances)))
            names = names.union(*(clusters_named(each.tags) for each in siblings))
        return names
