"""Everything in a cluster that has a name to ask by."""

from collections import defaultdict
from dataclasses import dataclass

from bot.commands.resolve import search
from bot.commands.targets import Target
from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.unread import Unread, or_empty
from playbooks.model.world import World


@dataclass(frozen=True)
class Catalog:
    leads_to: dict[Ref, Ref]  # a workload leads to its HPA
    gaps: list[Unread]
    aliases: dict[str, Ref]  # nodes' addresses and short names, and node groups' names

    @property
    def namespaces(self) -> set[str]:
        return {ref.namespace for ref in self.leads_to} - {""}

    def matching(self, typed: str) -> list[Ref]:
        """Those that have every typed word, first the ones whose name starts so."""
        words = typed.lower().split()
        found = {to: None for ref, to in self.leads_to.items() if all(word in str(ref).lower() for word in words)}
        return sorted(
            found, key=lambda ref: (not ref.name.lower().startswith(tuple(words)), not ref.namespace, ref.path)
        )


def catalog_of(world: World) -> Catalog:
    searches = [search(world, Target("", kind), "") for kind in ("", kinds.NODE.name, kinds.NODE_POOL.name)]
    workload_of = {ref: workload for each in searches for ref, workload in each.found.items()}
    first_of = {workload: ref for ref, workload in reversed(workload_of.items())}
    groups = [Ref(world.cluster, kinds.GROUP, "", group.name) for group in or_empty(world.account.groups())]
    gaps = [gap for gap in (*(gap for each in searches for gap in each.gaps), *world.unread) if gap.is_failure]
    aliases = {alias: world.ref(node) for node in or_empty(world.nodes()) for alias in node.aliases}
    by_node_group = defaultdict(list)
    for group, ref in zip(or_empty(world.account.groups()), groups, strict=True):
        by_node_group[group.node_group_name.lower()].append(ref)
    aliases |= {name: refs[0] for name, refs in by_node_group.items() if name and len(refs) == 1}
    leads_to = {ref: first_of[workload] for ref, workload in workload_of.items()}
    return Catalog(leads_to | {each: each for each in groups}, gaps, aliases)
