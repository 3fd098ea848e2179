"""Everything in a cluster that has a name to ask by."""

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
    return Catalog({ref: first_of[workload] for ref, workload in workload_of.items()} | {g: g for g in groups}, gaps)
