"""A read-only view of one cluster and its AWS account at one time. Every read is found, absent (None) or Unread."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, Protocol, TypeVar, cast

from playbooks.model import kinds
from playbooks.model.account import Account, AccountSource, NoAccount
from playbooks.model.attachments import DisruptionBudget, PersistentVolume, StorageClass, VolumeClaim
from playbooks.model.autoscaler_reports import AutoscalerStatus, LogLine
from playbooks.model.cluster import ApiService, Event, Node
from playbooks.model.fix import Fix, Refusal
from playbooks.model.history import Sample
from playbooks.model.hpa import Hpa, HpaDefaults
from playbooks.model.karpenter import NodeClaim, NodePool
from playbooks.model.keda import ScaledObject
from playbooks.model.kept import Kept
from playbooks.model.kinds import Kind, Ref
from playbooks.model.meta import ObjectName, Resource
from playbooks.model.metrics import Metric, MetricValue
from playbooks.model.past import NoPast, Past, PastSource, Span
from playbooks.model.place import Place
from playbooks.model.pods import Pod, PodMetrics
from playbooks.model.prices import Prices
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.steps import OpenPullRequest
from playbooks.model.unread import Reads, Unread, only, or_empty
from playbooks.model.workloads import Workload

T = TypeVar("T")
ForEach = Callable[[Callable[[str], Any], Iterable[str]], Iterable[Any]]
EVENT_LIFETIME = timedelta(hours=1)  # the API server's default; older ones in a file are history


class Source(Protocol):
    """An empty namespace means all of them, and so does an empty name."""

    @property
    def is_partial(self) -> bool:
        """True where an object that isn't there may exist all the same."""

    def list(
        self, kind: Kind, namespace: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Resource] | Unread: ...

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None: ...

    def events(self, namespace: str, kind: str, name: str) -> Sequence[Event] | Unread: ...

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread: ...

    def pods_on(self, node: str) -> Sequence[Pod] | Unread: ...

    def autoscaler_log(self, pod: Pod | None, container: str, now: datetime) -> Sequence[LogLine] | Unread: ...


class World:
    def __init__(
        self, cluster: str, now: datetime, source: Source, hpa_defaults: HpaDefaults, aws: AccountSource | None = None
    ) -> None:
        self.cluster = cluster
        self.now = now
        self.source = source
        self.hpa_defaults = hpa_defaults
        self.quotes_boot_logs = True
        self.place: Place = Place()
        self.history: Callable[[Ref], Sequence[Sample]] = lambda _: ()  # oldest first
        self.tell: Callable[[str], None] = lambda _: None  # hears how far long work has come
        self.for_each: ForEach = map  # a live World reads side by side
        self.pasts: PastSource = NoPast()
        self.backtests = False  # whether fixes are tried on the past, which is too slow for a scan
        self.prices: Prices | None = None
        self.pull_request_for: Callable[[World, Fix], OpenPullRequest | Refusal] | None = None
        self.kept = Kept()
        self._reads = Reads()
        self._derived: dict[Hashable, object] = {}
        self.account = Account(aws or NoAccount(), self._reads)

    @property
    def is_partial(self) -> bool:
        return self.source.is_partial

    @property
    def unread(self) -> list[Unread]:
        return list(self._reads.unread.values())

    def afresh(self) -> "World":
        """The same view for another question, with nothing marked unread yet."""
        world = self.through(self.source, self.account.source)
        world._derived = self._derived
        return world

    def through(self, source: Source, aws: AccountSource | None) -> "World":
        """The same cluster and time, behind other sources."""
        world = World(self.cluster, self.now, source, self.hpa_defaults, aws)
        world.quotes_boot_logs, world.history = self.quotes_boot_logs, self.history
        world.pasts, world.backtests, world.prices = self.pasts, self.backtests, self.prices
        world.tell, world.for_each, world.place, world.kept = self.tell, self.for_each, self.place, self.kept
        return world

    def ref(self, resource: Resource) -> Ref:
        return Ref(self.cluster, resource.kind, resource.namespace, resource.name)

    def lacks(self, unread: Unread) -> Unread:
        self._reads.unread.setdefault(
            unread.source, unread.as_noted(unread.lacks, only_corroborates=unread.only_corroborates)
        )
        return unread

    def past(self, target: Ref, span: Span, *, is_urgent: bool = False) -> Past | None:
        """It hides no blocker of the present, whatever is missing from it."""
        key = "past", str(target), *map(str, span.seconds)
        past, gaps = self._reads.once(key, "", lambda: self.pasts.recall(target, span, is_urgent=is_urgent))
        for gap in gaps:
            self.lacks(gap.as_noted("some or all of the past", only_corroborates=True))
        return past if past and past.times else None

    def last_week(self, target: Ref) -> Past | None:
        return self.past(target, Span(self.now - timedelta(days=7), self.now), is_urgent=True)

    def hpas(self, namespace: str) -> Sequence[Hpa] | Unread:
        return self._list(kinds.HPA, namespace, "which HPAs scale these pods")

    def hpa(self, namespace: str, name: str) -> Hpa | Unread | None:
        return cast(Hpa | Unread | None, self._one(kinds.HPA, namespace, name, "the HPA itself"))

    def scaled_objects(self, namespace: str) -> Sequence[ScaledObject] | Unread:
        return self._list(kinds.SCALED_OBJECT, namespace, "KEDA's pauses, cooldown and fallback")

    def workloads(self, kind: Kind, namespace: str) -> Sequence[Workload] | Unread:
        return self._list(kind, namespace, "the workloads that have no autoscaler")

    def workloads_by_name(self, kind: Kind, namespace: str, selector: Selector = EVERYTHING) -> dict[str, Workload]:
        """For looking up others' workloads; one that is missing here may just be unread."""

        def by_name() -> dict[str, Workload]:
            found = self._list(kind, namespace, "who else owns or selects these pods", selector)
            return {workload.name: workload for workload in or_empty(found)}

        return self._reads.once(("by name", kind.name, namespace, str(selector)), "", by_name)

    def workload(self, namespace: str, target: ObjectName) -> Workload | Unread | None:
        key = "workload", namespace, target.api_version, target.kind, target.name
        return self._reads.once(key, "its count, selector and owner", lambda: self.source.workload(namespace, target))

    def pods_matching(self, namespace: str, selector: Selector) -> Sequence[Pod] | Unread:
        return self._list(kinds.POD, namespace, "which pods are counted, unready or lingering", selector)

    def pod_metrics(self, namespace: str, selector: Selector) -> Sequence[PodMetrics] | Unread:
        return self._list(kinds.POD_METRICS, namespace, "each pod's usage", selector)

    def usage_of(self, pod: Pod) -> PodMetrics | None:
        """No autoscaler of nodes reads usage, so an unread sample hides no blocker."""
        namespace, lacks = pod.namespace, "whether the pods use what they request"
        samples = self._reads.once(
            ("usage", namespace), lacks, lambda: self.source.list(kinds.POD_METRICS, namespace), only_corroborates=True
        )
        by_name = self.derived(("usage", namespace), lambda: {each.name: each for each in or_empty(samples)})
        return cast(PodMetrics | None, by_name.get(pod.name))

    def metric_values(self, namespace: str, metric: Metric, pods: Selector) -> Sequence[MetricValue] | Unread:
        key = "metric", namespace, metric.key, str(pods)
        return self._reads.once(key, "its present value", lambda: self.source.metric_values(namespace, metric, pods))

    def api_services(self) -> Sequence[ApiService] | Unread:
        return self._list(kinds.API_SERVICE, "", "whether the metrics API is up, and who serves it")

    def node(self, name: str) -> Node | Unread | None:
        return cast(Node | Unread | None, self._one(kinds.NODE, "", name, "whether a lingering pod's node is lost"))

    def nodes(self) -> Sequence[Node] | Unread:
        return self._list(kinds.NODE, "", "which instances are nodes, and how they are doing")

    def pod(self, namespace: str, name: str) -> Pod | Unread | None:
        return cast(Pod | Unread | None, self._one(kinds.POD, namespace, name, "the pod itself"))

    def pods_on(self, node: str) -> Sequence[Pod] | Unread:
        return self._reads.once(("pods on", node), "what runs on the nodes", lambda: self.source.pods_on(node))

    def budgets(self, namespace: str) -> Sequence[DisruptionBudget] | Unread:
        return self._list(kinds.BUDGET, namespace, "whether a disruption budget forbids an eviction")

    def volume_claim(self, namespace: str, name: str) -> VolumeClaim | Unread | None:
        found = self._one(kinds.VOLUME_CLAIM, namespace, name, "which zones the volumes are in")
        return cast(VolumeClaim | Unread | None, found)

    def volume(self, name: str) -> PersistentVolume | Unread | None:
        return cast(
            PersistentVolume | Unread | None, self._one(kinds.VOLUME, "", name, "which zones the volumes are in")
        )

    def storage_class(self, name: str) -> StorageClass | None:
        found = self._one(kinds.STORAGE_CLASS, "", name, "where a volume that doesn't exist yet can be made")
        return found if isinstance(found, StorageClass) else None

    def attach_limit(self, node: str, driver: str) -> int | None:
        def limits() -> dict[tuple[str, str], int | None]:
            listed = or_empty(self._list(kinds.CSI_NODE, "", "how many volumes each node can attach"))
            return {(each.name, own.name): own.allocatable.count for each in listed for own in each.spec.drivers}

        return self.once("attach limits", limits).get((node, driver))

    def namespace_labels(self, name: str) -> dict[str, str]:
        """Where namespaces weren't read, only the label that has the name is known."""

        def by_name() -> dict[str, dict[str, str]]:
            listed = or_empty(self._list(kinds.NAMESPACE, "", "which namespaces a pod affinity selects"))
            return {each.name: each.metadata.labels for each in listed}

        return {"kubernetes.io/metadata.name": name} | self.once("namespace labels", by_name).get(name, {})

    def node_pools(self) -> Sequence[NodePool] | Unread:
        return self._list(kinds.NODE_POOL, "", "Karpenter's policies, budgets and limits")

    def node_claims(self) -> Sequence[NodeClaim] | Unread:
        return self._list(kinds.NODE_CLAIM, "", "Karpenter's timers and launches")

    def derived(self, name: Hashable, derive: Callable[[], T]) -> T:
        """For what takes a look at the whole cluster. The questions of one scan share it."""
        if name not in self._derived:
            self._derived[name] = derive()
        return cast(T, self._derived[name])

    def once(self, name: str, derive: Callable[[], T]) -> T:
        """For what one answer needs more than once. Unlike `derived`, its failed reads count against this answer."""
        return self._reads.once(("once", name), "", derive)

    def deployments(self, namespace: str) -> Sequence[Workload] | Unread:
        return self._list(kinds.DEPLOYMENT, namespace, "the autoscaler's flags and version")

    def daemon_sets(self) -> Sequence[Workload] | Unread:
        return self._list(kinds.DAEMON_SET, "", "whether the GPU device plugin can run on the node")

    def autoscaler_status(self, namespace: str, name: str) -> AutoscalerStatus | None:
        """It only corroborates, so an unread one is None."""
        found = self._one(kinds.CONFIG_MAP, namespace, name, "the autoscaler's own view of its groups")
        return found if isinstance(found, AutoscalerStatus) and found.time else None

    def autoscaler_log(self, pod: Pod | None, container: str) -> list[LogLine]:
        """Recent lines, oldest first. It only corroborates, so an unread one is empty."""
        lacks, key = "the autoscaler's own account of events", ("log", pod.name if pod else "")
        lines = or_empty(
            self._reads.once(
                key, lacks, lambda: self.source.autoscaler_log(pod, container, self.now), only_corroborates=True
            )
        )
        return self.derived(key, lambda: [each for each in lines if self.now - each.time <= EVENT_LIFETIME])

    def events(self, about: Ref) -> list[Event]:
        """Recent events, oldest first. Their absence proves nothing, so unread ones are left out."""
        key = about.namespace, about.kind, about.name
        found = self._reads.once(
            ("events", *key), "recent rescales and errors", lambda: self.source.events(*key), only_corroborates=True
        )
        recent = (event for event in or_empty(found) if self.now - (event.last_seen or self.now) <= EVENT_LIFETIME)
        return sorted(recent, key=lambda event: event.last_seen or self.now)

    def _one(self, kind: Kind, namespace: str, name: str, lacks: str) -> Any:
        return only(self._list(kind, namespace, lacks, name=name))

    def _list(
        self, kind: Kind, namespace: str, lacks: str, selector: Selector = EVERYTHING, name: str = ""
    ) -> Sequence[Any] | Unread:
        key = kind.name, namespace, "" if selector is EVERYTHING else str(selector), name
        return self._reads.once(
            key,
            lacks,
            lambda: self.source.list(kind, namespace, selector, name),
            only_corroborates=kind is kinds.CONFIG_MAP or kind in kinds.REFINING_KINDS,
        )
