"""The nodes and domains that count for a topology spread constraint."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from playbooks.controllers.scheduler.fit import Host, unmet_selectors, untolerated
from playbooks.model.placement import Spread
from playbooks.model.pods import PodSpec


@dataclass(frozen=True)
class Eligible:
    domain_of: Mapping[str, str]
    dropped: Collection[str]
    domains: int

    def has(self, node: str) -> bool:
        return node in self.domain_of and node not in self.dropped


@dataclass(frozen=True)
class Domains:
    """Worked out once for all pods that are alike in this, and then corrected for the few nodes that were changed."""

    hosts: Mapping[str, Host]
    changed: frozenset[str] = frozenset()  # cordoned or removed
    _known: dict[bytes, tuple[dict[str, str], Counter[str]]] = field(default_factory=dict)

    def changing(self, nodes: Collection[str]) -> "Domains":
        return replace(self, changed=self.changed.union(nodes))

    def of(self, spec: PodSpec, spread: Spread, every: Sequence[Spread], present: Mapping[str, Host]) -> Eligible:
        key, keys = spread.topology_key, {each.topology_key for each in every}

        def counts(host: Host) -> bool:
            is_selected = spread.node_affinity_policy != "Honor" or not unmet_selectors(spec, host)
            is_tolerated = spread.node_taints_policy != "Honor" or not untolerated(spec, host)
            return keys <= host.labels.keys() and is_selected and is_tolerated

        policies = spread.node_affinity_policy, spread.node_taints_policy
        likeness = msgspec.json.encode(
            [key, sorted(keys), policies, spec.node_selector, spec.affinity.node_affinity.required, spec.tolerations]
        )
        if likeness not in self._known:
            found = {name: host.labels[key] for name, host in self.hosts.items() if counts(host)}
            self._known[likeness] = found, Counter(found.values())
        domain_of, sizes = self._known[likeness]
        dropped = {
            name for name in self.changed if name in domain_of and not (name in present and counts(present[name]))
        }
        lost = Counter(domain_of[name] for name in dropped)
        return Eligible(domain_of, dropped, len(sizes) - sum(sizes[domain] == count for domain, count in lost.items()))
