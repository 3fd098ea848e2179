"""The cluster's Cluster Autoscaler: whether it runs, with what flags, and what it reports."""

import re
from dataclasses import dataclass
from datetime import datetime

from playbooks import wording
from playbooks.controllers.cluster_autoscaler import Version
from playbooks.model import Group, Pod, Ref, Unread, Workload, World, cached_property, kinds, or_empty
from playbooks.model.autoscaler_reports import AutoscalerStatus, LogLine
from playbooks.model.cluster import Event
from playbooks.model.pods import Container, PodSpec
from playbooks.model.selector import EVERYTHING
from playbooks.views.autoscaler.flags import Flags, is_autoscaler, seconds_in, version_of
from playbooks.views.autoscaler.logs import by_word, mentions

HOME = "kube-system"
STATUS_NAME = "cluster-autoscaler-status"
PROVISION_TIME = "max-node-provision-time"
DEFAULT_PROVISION_SECONDS = 900
_TIMED_OUT = re.compile(r"(?:failed to register within|timed out for node group \S+ after) ([\d.hms]+s)")
_LOGGED_FLAG = re.compile(r'FLAG: (--(?:scale-down|skip-nodes)-[\w-]+)="(.*)"')
STATUS_LIFE_SECONDS = 600  # it is rewritten every ten seconds


@dataclass(frozen=True)
class Autoscaler:
    world: World
    deployment: Workload | None
    container: Container | None  # None where only its status is known
    namespace: str = HOME

    @property
    def ref(self) -> Ref:
        name = self.deployment.name if self.deployment else "cluster-autoscaler"
        return Ref(self.world.cluster, kinds.DEPLOYMENT.name, self.namespace, name)

    @cached_property
    def flags(self) -> Flags:
        """Where its container wasn't read, its log may still have the lines that it writes at start-up."""
        if self.container or not self.world.is_partial:
            return Flags(self.container)
        logged = (found for line in self.log if (found := _LOGGED_FLAG.match(line.message)))
        return Flags(Container("", args=tuple(f"{found[1]}={found[2]}" for found in logged)))

    @property
    def version(self) -> Version | None:
        return version_of(self.container) if self.container else None

    @cached_property
    def provision_seconds(self) -> int:
        """Where its flags weren't read, a timeout that it reported gives the figure away."""
        texts = [*(e.message for e in self.events), *(line.text for line in self.log)] if not self.container else []
        told = [found[1] for text in texts if (found := _TIMED_OUT.search(text))]
        observed = seconds_in(told[-1], DEFAULT_PROVISION_SECONDS) // 60 * 60 if told else 0
        return observed or self.flags.seconds(PROVISION_TIME, DEFAULT_PROVISION_SECONDS)

    @cached_property
    def pods(self) -> list[Pod]:
        selector = self.deployment.spec.selector if self.deployment else None
        found = or_empty(self.world.pods_matching(self.namespace, selector or EVERYTHING))
        return [pod for pod in found if _container_in(pod.spec) and pod.is_live]

    @cached_property
    def outage(self) -> str:
        """Why no replica works, whatever its last status says."""
        if self.deployment and self.deployment.spec.replicas == 0:
            return "it is scaled to 0 replicas"
        if any(pod.is_ready for pod in self.pods):
            return ""
        if self.pods:
            return f"its pod {self.pods[0].name} is {self.pods[0].trouble}"
        if self.deployment:
            status = self.deployment.status
            return "it has no ready replica" if status and not status.ready_replicas else ""
        age = (self.world.now - self.status.time).total_seconds() if self.status and self.status.time else 0
        return f"it last wrote its status {wording.span(age)} ago" if age > STATUS_LIFE_SECONDS else ""

    @cached_property
    def status(self) -> AutoscalerStatus | None:
        return self.world.autoscaler_status(self._status_ref.namespace, self._status_ref.name)

    @cached_property
    def events(self) -> list[Event]:
        return self.world.events(self._status_ref)

    @cached_property
    def log(self) -> list[LogLine]:
        """Of the first replica that does any work: the others only wait for the lease."""
        name = self.container.name if self.container else ""
        replicas: list[Pod | None] = [*self.pods[:3]] or [None]
        working: list[LogLine] = []
        for log in (self.world.autoscaler_log(pod, name) for pod in replicas):
            if any("leaderelection" not in line.text for line in log[-20:]):
                working = log
                break
            if any(line.is_error for line in log[-20:]):
                working = log  # unless another replica has the lease, that error is why none does
        return self.world.derived(
            ("own log", self.ref, len(working)), lambda: [each for each in working if not each.is_karpenters]
        )

    def said(self, fragment: str, about: str) -> list[tuple[datetime, str]]:
        """Events and log lines with this fragment that name this group, instance or node. Oldest first."""
        events = [(event.last_seen or self.world.now, event.message) for event in self.events]
        logged = self.logged(fragment) if fragment else [(each.time, each.text) for each in self.lines_about(about)]
        lines = [*(e for e in events if fragment.lower() in e[1].lower()), *logged]
        return sorted(line for line in lines if mentions(line[1], about))

    def lines_about(self, name: str) -> list[LogLine]:
        """Oldest first."""
        log = self.log
        return self.world.derived(("log by word", self.ref, len(log)), lambda: by_word(log)).get(name, [])

    def logged(self, fragment: str) -> list[tuple[datetime, str]]:
        """The log is searched once for all of a scan's nodes."""
        log, lower = self.log, fragment.lower()
        return self.world.derived(f"logged {lower}", lambda: [(e.time, e.text) for e in log if lower in e.text.lower()])

    def explicit_bounds(self, group: str) -> tuple[int, int] | None:
        """A group given by --nodes takes its bounds from there, not from AWS."""
        found = (re.fullmatch(rf"(\d{{1,9}}):(\d{{1,9}}):{re.escape(group)}", each) for each in self.flags.all("nodes"))
        return next(((int(each[1]), int(each[2])) for each in found if each), None)

    def bounds(self, group: Group) -> tuple[int, int]:
        return self.explicit_bounds(group.name) or (group.min_size, group.max_size)

    @property
    def discovery(self) -> list[dict[str, str]]:
        """Each set of tags that makes a group its own. An empty value matches any."""
        specs = (each.removeprefix("asg:tag=") for each in self.flags.all("node-group-auto-discovery"))
        return [dict(tag.partition("=")[::2] for tag in spec.split(",") if tag) for spec in specs]

    def missing_tags(self, group: Group) -> dict[str, str]:
        """Of the discovery setting that comes closest."""
        tags = group.tags
        missing = (
            {key: value for key, value in wanted.items() if key not in tags or value not in ("", tags[key])}
            for wanted in self.discovery
        )
        return min(missing, key=len, default={})

    def manages(self, group: Group) -> bool:
        if self.explicit_bounds(group.name):
            return True
        is_spelled_out = self.discovery and not any("$" in each for each in self.flags.all("node-group-auto-discovery"))
        if is_spelled_out:
            return not self.missing_tags(group)
        return not self.flags.all("nodes") and self.speaks_of(group.name)

    def may_manage(self, group: Group) -> bool:
        """With neither its flags nor its status, nothing shows that it doesn't."""
        return self.manages(group) or not (self.container or self.status)

    def speaks_of(self, group: str) -> bool:
        return self.status.of(group) is not None if self.status else bool(self.said("", group))

    @property
    def _status_ref(self) -> Ref:
        name = self.flags.text("status-config-map-name", STATUS_NAME)
        namespace = self.flags.text("namespace", HOME)
        return Ref(self.world.cluster, kinds.CONFIG_MAP.name, self.namespace if "$" in namespace else namespace, name)


def find_autoscaler(world: World) -> Autoscaler | Unread | None:
    for namespace in (HOME, ""):
        deployments = world.deployments(namespace)
        found = [
            Autoscaler(world, each, container, each.namespace)
            for each in or_empty(deployments)
            if each.spec.template and (container := _container_in(each.spec.template.spec))
        ]
        if found:
            return min(found, key=lambda each: bool(each.outage))
    for pod in or_empty(world.pods_matching(HOME, EVERYTHING)):
        if pod.is_live and (container := _container_in(pod.spec)):
            return Autoscaler(world, None, container)
    elsewhere = Autoscaler(world, None, None)  # it runs outside the cluster, wasn't saved, or was removed
    if elsewhere.status or (world.is_partial and (elsewhere.events or elsewhere.log)):
        return elsewhere
    return next((each for each in map(world.deployments, (HOME, "")) if isinstance(each, Unread)), None)


def _container_in(spec: PodSpec) -> Container | None:
    return next(filter(is_autoscaler, spec.containers), None)
