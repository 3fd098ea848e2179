"""What pods and nodes say about which belongs where."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct, field

from playbooks.model.meta import Fact, Time
from playbooks.model.selector import EVERYTHING, Requirement, Selector

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
ZONE = "topology.kubernetes.io/zone"
NamespaceLabels = Callable[[str], Mapping[str, str]]


class Taint(Struct, frozen=True, rename="camel"):
    key: str
    value: str = ""
    effect: str = "NoSchedule"
    time_added: Time | None = None

    @property
    def repels(self) -> bool:
        return self.effect != "PreferNoSchedule"

    def __str__(self) -> str:
        return f"{self.key}{f'={self.value}' if self.value else ''}:{self.effect}"


class Toleration(Fact):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        is_about = self.key in ("", taint.key) and self.effect in ("", taint.effect)
        return is_about and (self.operator == "Exists" or self.value == taint.value)


class NodeTerm(Fact):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def unmet(self, name: str, labels: Mapping[str, str]) -> list[Requirement]:
        if not self.match_expressions and not self.match_fields:
            return [Requirement("(an empty term)", "Exists")]  # matches no node
        by_field = [each for each in self.match_fields if not each.matches({"metadata.name": name})]
        return by_field + [each for each in self.match_expressions if not each.matches(labels)]


class NodeTerms(Fact):
    """Any one term will do."""

    node_selector_terms: tuple[NodeTerm, ...] = ()


class NodeAffinity(Fact):
    required: NodeTerms | None = field(default=None, name=_REQUIRED)
    preferred: list[Any] | None = field(default=None, name=PREFERRED)


class PodTerm(Fact):
    topology_key: str = ""
    label_selector: Selector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None

    def selects(
        self, own_namespace: str, namespace: str, labels: Mapping[str, str], labels_of: NamespaceLabels
    ) -> bool:
        if self.label_selector is None or not self.label_selector.matches(labels):
            return False
        if self.namespace_selector is None:
            return namespace in (self.namespaces or (own_namespace,))
        is_any = self.namespace_selector == EVERYTHING
        return is_any or namespace in self.namespaces or self.namespace_selector.matches(labels_of(namespace))


class WeightedPodTerm(Fact):
    pod_affinity_term: PodTerm = field(default_factory=PodTerm)


class PodAffinity(Fact):
    required: tuple[PodTerm, ...] = field(default=(), name=_REQUIRED)
    preferred: tuple[WeightedPodTerm, ...] = field(default=(), name=PREFERRED)


class Affinity(Fact):
    node_affinity: NodeAffinity = field(default_factory=NodeAffinity)
    pod_affinity: PodAffinity = field(default_factory=PodAffinity)
    pod_anti_affinity: PodAffinity = field(default_factory=PodAffinity)


class Spread(Fact):
    topology_key: str = ""
    max_skew: int = 1
    when_unsatisfiable: str = "DoNotSchedule"
    label_selector: Selector | None = None
    match_label_keys: tuple[str, ...] = ()
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"

    def counts(self, own: Mapping[str, str], other: Mapping[str, str]) -> bool:
        """An empty selector counts no pod."""
        keys = [key for key in self.match_label_keys if key in own]
        if self.label_selector is None or (self.label_selector == EVERYTHING and not keys):
            return False
        return self.label_selector.matches(other) and all(other.get(key) == own[key] for key in keys)
