"""The nodes that can't go, but that Karpenter would swap for cheaper ones if nothing blocked it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from playbooks.controllers.karpenter.consolidation import alone
from playbooks.controllers.karpenter.pods import is_reschedulable
from playbooks.controllers.karpenter.sizes import cpus_of
from playbooks.model.cluster import Node
from playbooks.model.karpenter import INSTANCE_TYPE
from playbooks.savings.simulation import Lever, State


class Swapped(NamedTuple):
    node: Node
    replacement: str

    @property
    def saved(self) -> float:
        """Of the node's size and price. The replacement is of its family, in which the price follows the size."""
        return 1 - (cpus_of(self.replacement) or 0) / (cpus_of(self.node.metadata.labels[INSTANCE_TYPE]) or 1)


def swaps_after(state: State, allowed: Collection[Lever]) -> dict[tuple[Lever, ...], list[Swapped]]:
    """By the levers that they need. Each may count on the same room elsewhere, so together they are an upper bound."""
    found = defaultdict(list)
    for name, site in state.sites.items():
        if site.candidate is None or not site.may_be_swapped:
            continue
        pods = state.pods_on(name)
        levers = tuple(dict.fromkeys(each.lever for each in state.kept_by(site, pods)))
        if not levers or not all(each in allowed for each in levers):
            continue
        move = alone(state.layout, replace(site.candidate, pods=[*filter(is_reschedulable, pods)]))
        if move.swap.replacement:
            found[levers].append(Swapped(site.node, move.swap.replacement))
    return found
