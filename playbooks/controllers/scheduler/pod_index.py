"""Which pods run where, found by label, so that a question about one pod needn't look at all the others."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from playbooks.model import Pod, cached_property
from playbooks.model.selector import Selector, SelectorIndex

Seat = tuple[str, Pod]  # a node's name, and a pod on it


class _Index:
    def __init__(self, by_node: Mapping[str, Sequence[Pod]]) -> None:
        self.by_node, self._by_key = by_node, dict[str, dict[str, list[Seat]]]()

    @cached_property
    def seats(self) -> list[Seat]:
        return [(node, pod) for node, pods in self.by_node.items() for pod in pods]

    def labelled(self, key: str, value: str) -> Sequence[Seat]:
        if key not in self._by_key:
            by_value = defaultdict(list)
            for seat in self.seats:
                by_value[seat[1].metadata.labels.get(key, "")].append(seat)
            self._by_key[key] = by_value
        return self._by_key[key].get(value, ())

    @cached_property
    def repelling(self) -> SelectorIndex[Seat]:
        """Pods with anti-affinity, by what their terms select."""
        terms = ((term, seat) for seat in self.seats for term in seat[1].spec.affinity.pod_anti_affinity.required)
        return SelectorIndex((term.label_selector, seat) for term, seat in terms)


@dataclass(frozen=True)
class PodIndex:
    """The pods as they were read, with the moves of a simulation laid over them."""

    _index: _Index
    _moved: dict[str, str | None] = field(default_factory=dict)  # by path, the new node, or None for none
    _arrived: dict[str, Sequence[Pod]] = field(default_factory=dict)  # by node

    @classmethod
    def of(cls, by_node: Mapping[str, Sequence[Pod]]) -> "PodIndex":
        return cls(_Index(by_node))

    def on(self, node: str) -> list[Pod]:
        if not self._moved:
            return list(self._index.by_node.get(node, ()))
        ever = (*self._index.by_node.get(node, ()), *self._arrived.get(node, ()))
        return [pod for pod in ever if self._moved.get(pod.path, node) == node]

    def perhaps_matching(self, selector: Selector | None) -> Iterator[Seat]:
        """All that the selector matches, and maybe others. It goes by the rarest label, since some are on every pod."""
        options = ([self._index.labelled(key, value) for value in values] for key, values in _needed(selector))
        fewest = min(options, key=lambda lists: sum(map(len, lists)), default=None)
        return self._present(self._index.seats if fewest is None else chain.from_iterable(fewest))

    def perhaps_repelling(self, pod: Pod) -> Iterator[Seat]:
        """All whose anti-affinity selects this pod, and maybe others."""
        return self._present(self._index.repelling.selecting(pod.metadata.labels))

    def node_of(self, pod: Pod) -> str | None:
        return self._moved.get(pod.path, pod.spec.node_name)

    def without(self, pods: Iterable[Pod]) -> "PodIndex":
        return replace(self, _moved={**self._moved, **{pod.path: None for pod in pods}})

    def own_copy(self) -> "PodIndex":
        """For `move`. A copy for each pod would take the square of the time."""
        return replace(self, _moved=dict(self._moved), _arrived=dict(self._arrived))

    def move(self, pod: Pod, node: str) -> None:
        """The pod must be one of those that were read."""
        self._arrived[node] = (*self._arrived.get(node, ()), pod)
        self._moved[pod.path] = node

    def _present(self, seats: Iterable[Seat]) -> Iterator[Seat]:
        return ((node, pod) for first, pod in seats if (node := self._moved.get(pod.path, first)))


def _needed(selector: Selector | None) -> Iterator[tuple[str, Collection[str]]]:
    """Labels' keys, each with values of which a matching pod has one."""
    if selector is not None:
        yield from ((key, (value,)) for key, value in selector.match_labels.items())
        yield from ((each.key, set(each.values)) for each in selector.match_expressions if each.operator == "In")
