"""What rules and fix builders reason from. Each part is read when it is first needed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from playbooks.controllers.hpa.decision import Gauge, Pass, ScaleDownBehavior, tolerances_of
from playbooks.controllers.hpa.proposals import Standing
from playbooks.controllers.hpa.readings import Failure, Fault, Total
from playbooks.controllers.keda_cron import window_of
from playbooks.model import Pod, Ref, ScaledObject, Unread, Workload, World, cached_property, kinds
from playbooks.model.hpa import Behavior
from playbooks.model.meta import Owner
from playbooks.model.report import Wants
from playbooks.model.selector import EVERYTHING, Selector
from playbooks.model.unread import Gap
from playbooks.views.workload import owners
from playbooks.views.workload.chain import follow
from playbooks.views.workload.containers import application_container
from playbooks.views.workload.gauges import MetricReader
from playbooks.views.workload.rivals import rivals_of

POLLS_WITHIN = timedelta(minutes=2)


class WorkloadView:
    def __init__(self, world: World, target: Ref) -> None:
        chain = follow(world, target)
        self.world = world
        self.target = target
        self.chain = chain
        self.hpa = chain.hpa
        self.scaled_object = chain.scaled_object
        self.workload = chain.workload if isinstance(chain.workload, Workload) else None
        self.workload_ref = Ref(world.cluster, chain.workload_name.kind, target.namespace, chain.workload_name.name)

    @property
    def scaler_ref(self) -> Ref:
        """The HPA, or else the ScaledObject, or else the workload."""
        scaler = self.hpa or self.scaled_object
        return self.world.ref(scaler) if scaler else self.workload_ref

    @property
    def is_target_missing(self) -> bool:
        if self.hpa is None or self.chain.workload is None:
            return self.chain.workload is None
        if self.workload and not self.world.is_partial:
            return self.workload.spec.selector is None
        reasons = {self.hpa.status.condition(name).reason for name in ("AbleToScale", "ScalingActive")}
        return bool(reasons & {"FailedGetScale", "InvalidSelector"})

    @property
    def is_keda_owned(self) -> bool:
        return self.scaled_object is not None or bool(self.hpa and self.hpa.scaled_object_name)

    @cached_property
    def is_idle_under_keda(self) -> bool:
        owner = self.scaled_object
        if not self.is_keda_owned or self.replicas != 0:
            return False
        if owner is None or owner.is_frozen:
            return True
        return owner.idle_count == 0 and not owner.status.condition("Active").is_true and not self._has_work(owner)

    def _has_work(self, owner: ScaledObject) -> bool:
        """A KEDA that has stopped leaves Active as it was, so the triggers are looked at too."""
        windows = (window_of(each, self.world.now) for each in owner.triggers_in_force)
        earlier = (window_of(each, self.world.now - POLLS_WITHIN) for each in owner.triggers_in_force)
        if any(
            now and then and now.is_open and then.is_open and now.replicas
            for now, then in zip(windows, earlier, strict=True)
        ):
            return True
        for metric in self.hpa.metrics if self.hpa and self.reader else ():
            trigger = owner.trigger_of(metric)
            if trigger and trigger.type != "cron" and not trigger.is_resource and self.reader:
                reading = self.reader.measure(metric)
                if isinstance(reading, Total) and reading.value > max(metric.target, trigger.activation * 1000):
                    return True
        return False

    @cached_property
    def replicas(self) -> int | None:
        """The count that is asked of the workload now."""
        if self.workload and self.workload.spec.replicas is not None:
            return self.workload.spec.replicas
        if self.hpa and self.hpa.reported_replicas is not None:
            return self.hpa.reported_replicas
        return None

    @property
    def selector(self) -> Selector | None:
        return self.workload.spec.selector if self.workload else None

    @cached_property
    def pods(self) -> Sequence[Pod] | None:
        """All that the workload's selector matches; None where they weren't read."""
        if self.chain.workload is None:
            return None
        found = self.world.pods_matching(self.target.namespace, self.selector or EVERYTHING)
        if isinstance(found, Unread):
            return None
        if self.selector is None:
            found = [pod for pod in found if owners.belongs_to(pod, self.chain.workload_name, {})]
        expected = self.workload.running if self.workload and self.workload.running is not None else self.replicas
        if (self.world.is_partial or self.selector is None) and len(found) < (1 if expected is None else expected):
            reason = f"only {len(found)} of {expected} in these files" if found else "not in these files"
            if self.world.is_partial:
                self.world.lacks(Unread(kinds.POD.resource, reason, Gap.NOT_SAVED, "which pods are counted"))
            return None
        return found

    @cached_property
    def own_pods(self) -> list[Pod]:
        name = self.chain.workload_name
        if not owners.has_known_pod_owners(name):
            return list(self.pods or ())
        return [pod for pod in self.pods or () if owners.belongs_to(pod, name, self.replica_sets)]

    @cached_property
    def foreign_pods(self) -> list[Pod]:
        own = {pod.name for pod in self.own_pods}
        return [pod for pod in self.pods or () if pod.name not in own]

    @cached_property
    def replica_sets(self) -> dict[str, Workload]:
        """Read only where there are several: a single one is the workload's own."""
        controllers = (pod.metadata.controller for pod in self.pods or ())
        names = {owner.name for owner in controllers if owner and owner.kind == kinds.REPLICA_SET.name}
        is_plain = all(owners.belongs_to(pod, self.chain.workload_name, {}) for pod in self.pods or ())
        if self.selector is None or not names or (len(names) == 1 and is_plain):
            return {}
        return self.world.workloads_by_name(kinds.REPLICA_SET, self.target.namespace, self.selector)

    @property
    def application(self) -> str | None:
        """The container that the workload is for, where that is clear."""
        return application_container(self.own_pods[0], self.workload) if self.own_pods else None

    def owner_of(self, pod: Pod) -> Owner | None:
        return owners.top_owner(pod, self.replica_sets)

    @cached_property
    def rivals(self) -> list[str]:
        return rivals_of(self.world, self.hpa, self.pods or ()) if self.hpa else []

    @cached_property
    def reader(self) -> MetricReader | None:
        if self.hpa is None or self.replicas is None or self.is_target_missing:
            return None
        ready = self.replicas if self.pods is None else sum(pod.is_ready for pod in self.pods)
        return MetricReader(self.world, self.hpa, self.selector or EVERYTHING, self.pods, self.replicas, ready)

    @cached_property
    def next_pass(self) -> Pass | None:
        """The controller's next pass; None without an HPA, or without a count to start from."""
        if self.reader is None:
            return None
        spec, current, defaults = self.reader.hpa.spec, self.reader.current, self.world.hpa_defaults
        behavior = spec.behavior or Behavior()
        running = self.workload.running if self.workload else None
        standing = Standing(current, current if running is None else running, *tolerances_of(behavior, defaults))
        scale_down = ScaleDownBehavior.of(behavior, defaults)
        owns_zero = self.reader.hpa.owns_zero
        metrics = () if current == 0 and (spec.min_replicas or owns_zero is False) else self.reader.hpa.metrics
        gauges = tuple(self.reader.gauge(metric) for metric in metrics)
        rescaled = self.reader.hpa.status.last_scale_time
        since_rescale = max(0, (self.world.now - rescaled).total_seconds()) if rescaled else math.inf
        bounds = spec.min_replicas, spec.max_replicas
        return Pass(standing, *bounds, gauges, scale_down, bool(self.rivals), since_rescale, owns_zero)

    @property
    def wants(self) -> Wants:
        """Going by its missing pods, or else by the metrics, whatever keeps the controller from following them."""
        next_pass, running = self.next_pass, self.workload.running if self.workload else None
        if running is not None and running < (self.replicas or 0):
            return Wants.MORE
        if next_pass is None or next_pass.asked is None:
            return Wants.NEITHER
        wanted = next_pass.within_bounds(next_pass.asked)
        if wanted == next_pass.current:
            return Wants.NEITHER
        return Wants.MORE if wanted > next_pass.current else Wants.FEWER

    def pass_with(self, pods: Sequence[Pod]) -> Pass | None:
        """The next pass, were these the only pods that the selector matched."""
        if self.reader is None or self.next_pass is None:
            return None
        reader = replace(self.reader, pods=pods, ready=sum(pod.is_ready for pod in pods))

        def again(gauge: Gauge) -> Gauge:
            # An outage stays, whichever pods there are; a failure that pods cause is judged anew.
            if isinstance(gauge.reading, Failure) and gauge.reading.fault is Fault.NO_VALUE:
                return gauge
            reading = reader.measure(gauge.metric)
            return Gauge(gauge.metric, reading) if reading else reader.reported_gauge(gauge.metric)

        return replace(self.next_pass, gauges=tuple(map(again, self.next_pass.gauges)))
