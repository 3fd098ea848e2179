"""Objects of one kind in memory, found by namespace, name or labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bot.sources.undecoded import Undecoded, whole_or_unread
from playbooks.model.cluster import Event
from playbooks.model.lazy import cached_property
from playbooks.model.meta import Resource
from playbooks.model.pods import Pod
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Unread


class Index:
    def __init__(self, resources: Iterable[Resource], undecoded: Sequence[Undecoded] = ()) -> None:
        self._undecoded = undecoded
        self._by_name = {(each.metadata.namespace, each.metadata.name): each for each in resources}
        self._by_label: dict[str, dict[tuple[str, str], list[Resource]]] = {}
        self._by_namespace: dict[str, list[Resource]] = defaultdict(list)
        for key in sorted(self._by_name):
            self._by_namespace[key[0]].append(self._by_name[key])

    def read(self, namespace: str, selector: Selector = EVERYTHING, name: str = "") -> Sequence[Resource] | Unread:
        lacking = (each for each in self._undecoded if each.may_match(namespace, selector, name))
        return whole_or_unread(self.find(namespace, selector, name), lacking)

    def find(self, namespace: str, selector: Selector = EVERYTHING, name: str = "") -> Sequence[Resource]:
        """Among those that could be decoded."""
        if not namespace and name:
            candidates = [found for each in self._by_namespace if (found := self._by_name.get((each, name)))]
        elif not namespace:
            candidates = self._all
        elif name:
            candidates = [found] if (found := self._by_name.get((namespace, name))) else []
        else:
            labelled = (self._labelled(namespace).get(label, []) for label in selector.match_labels.items())
            candidates = min(labelled, key=len, default=self._by_namespace.get(namespace, []))
        if not name and selector == EVERYTHING:
            return candidates
        return [each for each in candidates if name in ("", each.name) and selector.matches(each.metadata.labels)]

    def events_about(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        nearby = (each for each in self._undecoded if each.may_match(namespace, EVERYTHING, ""))
        lacking = (each for each in nearby if not name or each.subject in (None, name))
        return whole_or_unread(self._by_subject.get((namespace, kind, name), []), lacking)

    def pods_on(self, node: str) -> Sequence[Pod] | Unread:
        lacking = (each for each in self._undecoded if each.node in (None, node))
        return whole_or_unread(self._by_node.get(node, []), lacking)

    @cached_property
    def _all(self) -> list[Resource]:
        return [resource for group in self._by_namespace.values() for resource in group]

    @cached_property
    def _by_node(self) -> dict[str, list[Pod]]:
        pods = defaultdict(list)
        for pod in self.find(""):
            if isinstance(pod, Pod):
                pods[pod.spec.node_name].append(pod)
        return pods

    def _labelled(self, namespace: str) -> dict[tuple[str, str], list[Resource]]:
        if namespace not in self._by_label:
            postings = defaultdict(list)
            for resource in self._by_namespace.get(namespace, ()):
                for label in resource.metadata.labels.items():
                    postings[label].append(resource)
            self._by_label[namespace] = postings
        return self._by_label[namespace]

    @cached_property
    def _by_subject(self) -> dict[tuple[str, str, str], list[Event]]:
        events = defaultdict(list)
        for event in self._by_name.values():
            if isinstance(event, Event):
                # An event about a node lives in some namespace all the same.
                for namespace in {event.namespace, ""}:
                    for name in {event.involved_object.name, ""}:
                        events[namespace, event.involved_object.kind, name].append(event)
        return events
