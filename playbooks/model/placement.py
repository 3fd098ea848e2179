"""What pods and nodes say about which belongs where."""

from collections.abc import Mapping

from msgspec import Struct, field

from playbooks.model.meta import Fact, Time
from playbooks.model.selector import Requirement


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
    required: NodeTerms | None = field(default=None, name="requiredDuringSchedulingIgnoredDuringExecution")


class Affinity(Fact):
    node_affinity: NodeAffinity = field(default_factory=NodeAffinity)
