"""A bundle's Kubernetes reads behind a World. A query gets its own read, else a wider one's part, else Unread."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, cast

from bot.sources.bundle import queries
from bot.sources.bundle.contents import kind_of
from bot.sources.bundle.manifest import Query
from bot.sources.index import Index
from playbooks.model import kinds
from playbooks.model.autoscaler_reports import LogLine
from playbooks.model.cluster import Event
from playbooks.model.kinds import Kind
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric, MetricValue
from playbooks.model.pods import Pod
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Gap, Unread, only, or_empty
from playbooks.model.workloads import Workload


def lacking(source: str) -> Unread:
    """A denial is the gap that rules conclude nothing from. Of files that lack an HPA, they take it to have none."""
    return Unread(source, "not in this bundle", Gap.DENIED)


class ReplaySource:
    def __init__(self, reads: Mapping[Query, Any], *, is_partial: bool) -> None:
        self.is_partial = is_partial
        self._reads = reads
        self._lists: dict[str, dict[Query, Index]] = defaultdict(dict)
        seen: dict[Kind | None, list[Resource]] = defaultdict(list)
        for query, found in reads.items():
            if isinstance(found, Workload):
                seen[kinds.known_kind(found.kind, found.api_version)].append(found)
            elif kind := kind_of(query):
                seen[kind] += or_empty(found)
                if query.call == queries.LIST and isinstance(found, list):
                    self._lists[kind.name][query] = Index(found)
        self._seen = {kind: Index(resources) for kind, resources in seen.items()}

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread:
        query = queries.of_list(kind, namespace, selector, name)
        if query in self._reads:
            return cast(Sequence[Resource] | Unread, self._reads[query])
        if wider := self._covering(query):
            found = wider.find(query.namespace, name=name)
            # Samples may lack labels, and are matched to pods by name.
            is_sample = kind is kinds.POD_METRICS
            found = [e for e in found if selector.matches(e.metadata.labels) or (is_sample and not e.metadata.labels)]
            if found or not self.is_partial:
                return found
        named = self._seen[kind].find(query.namespace, selector, name) if name and kind in self._seen else ()
        return named or lacking(kind.resource)

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None:
        query, kind = queries.of_workload(namespace, target), kinds.known_kind(target.kind, target.api_version)
        if query not in self._reads and kind and kind in kinds.WORKLOAD_KINDS:
            return cast(Workload | Unread | None, only(self.list(kind, namespace, name=target.name)))
        return cast(Workload | Unread | None, self._reads.get(query, lacking(f"{target.kind} {target.name}")))

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread:
        if (query := queries.of_events(namespace, kind, name)) in self._reads:
            return cast(Sequence[Event] | Unread, self._reads[query])
        if isinstance(everywhere := self._reads.get(queries.of_events("", kind, name)), list):
            return Index(everywhere).events_about(namespace, kind, name)
        wider = self._covering(queries.of_list(kinds.EVENT, namespace, EVERYTHING, ""))
        return wider.events_about(namespace, kind, name) if wider else lacking(kinds.EVENT.resource)

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        found = self._reads.get(queries.of_metric(namespace, metric, pods), lacking(f"metric {metric.label}"))
        return cast(Sequence[MetricValue] | Unread, found)

    def pods_on(self, node: str) -> Sequence[Pod] | Unread:
        if (query := queries.of_pods_on(node)) in self._reads:
            return cast(Sequence[Pod] | Unread, self._reads[query])
        wider = self._covering(queries.of_list(kinds.POD, "", EVERYTHING, ""))
        if wider and (wider.pods_on(node) or not self.is_partial):
            return wider.pods_on(node)
        return lacking(f"the pods on {node}" if node else "the unscheduled pods")

    def autoscaler_log(self, pod: Pod | None, container: str, now: datetime) -> Sequence[LogLine] | Unread:
        found = self._reads.get(queries.of_log(pod, container), lacking("the autoscaler's log"))
        return cast(Sequence[LogLine] | Unread, found)

    def _covering(self, asked: Query) -> Index | None:
        return next((index for made, index in self._lists.get(asked.kind, {}).items() if _covers(made, asked)), None)


def _covers(made: Query, asked: Query) -> bool:
    is_within = made.namespace in ("", asked.namespace) and made.name in ("", asked.name)
    return is_within and _terms(made.selector) <= _terms(asked.selector)


def _terms(selector: str) -> set[str]:
    return set(re.split(r",(?![^(]*\))", selector)) - {""}
