"""The rules, grouped by how the playbook weighs them."""

from playbooks.replicas.hpa.at_max import at_max
from playbooks.replicas.hpa.at_min import at_min
from playbooks.replicas.hpa.disagrees import disagrees
from playbooks.replicas.hpa.duplicate import duplicate
from playbooks.replicas.hpa.foreign_pods import foreign_pods
from playbooks.replicas.hpa.load import load
from playbooks.replicas.hpa.memory_floor import memory_floor
from playbooks.replicas.hpa.metric_absurd import metric_absurd
from playbooks.replicas.hpa.metric_failing import metric_failing
from playbooks.replicas.hpa.metrics_api import metrics_api
from playbooks.replicas.hpa.missing_request import missing_request
from playbooks.replicas.hpa.rate_limited import rate_limited
from playbooks.replicas.hpa.rounding import rounding
from playbooks.replicas.hpa.scale_down_disabled import scale_down_disabled
from playbooks.replicas.hpa.sidecar_skew import sidecar_skew
from playbooks.replicas.hpa.stabilizing import stabilizing
from playbooks.replicas.hpa.target_missing import target_missing
from playbooks.replicas.hpa.target_zero import target_zero
from playbooks.replicas.hpa.tolerance import tolerance
from playbooks.replicas.hpa.unmeasured_pods import unmeasured_pods
from playbooks.replicas.hpa.value_target import value_target
from playbooks.replicas.keda.active import active, is_made_up
from playbooks.replicas.keda.cooldown import cooldown
from playbooks.replicas.keda.fallback import fallback
from playbooks.replicas.keda.misconfigured import misconfigured
from playbooks.replicas.keda.paused import paused
from playbooks.replicas.pods.removal_order import removal_order
from playbooks.replicas.pods.stale_cost import stale_cost
from playbooks.replicas.pods.zone_skew import zone_skew
from playbooks.replicas.workload.no_autoscaler import no_autoscaler
from playbooks.replicas.workload.pods_terminating import pods_terminating
from playbooks.replicas.workload.replicas_overwritten import replicas_overwritten
from playbooks.replicas.workload.rollout_stuck import rollout_stuck
from playbooks.replicas.workload.statefulset_blocked import statefulset_blocked
from playbooks.replicas.workload.stray_pods import stray_pods

__all__ = ["is_made_up", "load", "metric_absurd", "rounding", "stray_pods", "tolerance"]

CHAIN = (target_missing, duplicate, target_zero, replicas_overwritten)
KEDA = (paused, misconfigured, fallback, active, cooldown)
METRIC_FAULTS = (metrics_api, missing_request, metric_failing)
BRAKES = (scale_down_disabled, disagrees, stabilizing, rate_limited)
BOUNDS = (at_max, at_min)
LINGERING_PODS = (statefulset_blocked, rollout_stuck, pods_terminating)
UNMANAGED = (no_autoscaler,)
REMOVAL = (removal_order, zone_skew, stale_cost)

# Reasons why one metric asks for more than the work needs. Without any, it is load, tolerance or rounding.
DISTORTIONS = (foreign_pods, unmeasured_pods, sidecar_skew, value_target, memory_floor)
ALSO_ROUNDED = ("hpa.memory-floor", "hpa.sidecar-skew", "hpa.value-target")

# Among findings that weigh the same, a cause comes before its symptom.
CODES = (
    "hpa.target-missing",
    "keda.paused",
    "keda.misconfigured",
    "hpa.duplicate",
    "hpa.target-zero",
    "workload.replicas-overwritten",
    "keda.fallback",
    "workload.statefulset-blocked",
    "workload.rollout-stuck",
    "hpa.metrics-api",
    "hpa.missing-request",
    "hpa.metric-absurd",
    "hpa.foreign-pods",
    "hpa.unmeasured-pods",
    "hpa.sidecar-skew",
    "hpa.value-target",
    "hpa.memory-floor",
    "hpa.metric-failing",
    "keda.active",
    "keda.cooldown",
    "hpa.tolerance",
    "hpa.rounding",
    "hpa.scale-down-disabled",
    "hpa.disagrees",
    "pods.removal-order",
    "pods.zone-skew",
    "pods.left-behind",
    "hpa.stabilizing",
    "hpa.rate-limited",
    "workload.pods-terminating",
    "workload.no-autoscaler",
    "workload.stray-pods",
    "hpa.load",
    "hpa.at-max",
    "hpa.at-min",
    "pods.stale-cost",
)
