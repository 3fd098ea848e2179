"""Every flag of Cluster Autoscaler 1.24 to 1.36, by what it can do to an answer. Upstream: config/flags/flags.go."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from playbooks.views.autoscaler.flags import MADE_UP, Flags


class Step(Enum):
    SCALE_DOWN = auto()
    SCALE_UP = auto()


_REPLAYED = {
    Step.SCALE_DOWN: [
        "blocking-system-pod-distruption-timeout",
        "cores-total",
        "expendable-pods-priority-cutoff",
        "ignore-daemonsets-utilization",
        "ignore-mirror-pods-utilization",
        "max-total-unready-percentage",
        "memory-total",
        "min-replica-count",
        "ok-total-unready-count",
        "scale-down-delay-after-add",
        "scale-down-delay-after-delete",
        "scale-down-delay-after-failure",
        "scale-down-delay-type-local",
        "scale-down-enabled",
        "scale-down-gpu-utilization-threshold",
        "scale-down-unneeded-time",
        "scale-down-unready-enabled",
        "scale-down-unready-time",
        "scale-down-utilization-threshold",
        "scan-interval",
        "skip-nodes-with-custom-controller-pods",
        "skip-nodes-with-local-storage",
        "skip-nodes-with-system-pods",
        "unremovable-node-recheck-timeout",
    ],
    Step.SCALE_UP: [
        "cores-total",
        "expendable-pods-priority-cutoff",
        "max-node-provision-time",
        "max-nodes-total",
        "memory-total",
        "new-pod-scale-up-delay",
        "scan-interval",
    ],
}
_ON, _ZERO, _ANY = "true|t|1", "0", ".+"
# Not replayed, with the values at which they can change the outcome.
_BEARING = {
    Step.SCALE_DOWN: {
        "capacity-buffer-pod-injection-enabled": _ON,
        "enable-proactive-scaleup": _ON,
        "enable-provisioning-requests": _ON,
        "gpu-total": r".*:[1-9]\d*:\d+",
        "max-drain-parallelism": _ZERO,
        "max-empty-bulk-delete": _ZERO,
        "max-scale-down-parallelism": _ZERO,
        "scheduler-config-file": _ANY,
    },
    Step.SCALE_UP: {
        "allowed-scheduler-names": _ANY,
        "capacity-quotas-enabled": _ON,
        "expander": ".*grpc.*",
        "force-ds": _ON,
        "gpu-total": _ANY,
        "max-nodes-per-scaleup": _ZERO,
        "scheduler-config-file": _ANY,
    },
}
# These choose among groups that would all do, set a pace or concern the process itself, or are read elsewhere.
_OTHERS = [
    "add-dir-header",
    "address",
    "alsologtostderr",
    "async-node-groups",
    "aws-use-static-instance-list",
    "balance-similar-node-groups",
    "bulk-mig-instances-listing-enabled",
    "bypassed-scheduler-names",
    "cloud-config",
    "cloud-provider",
    "cluster-name",
    "cluster-snapshot-parallelism",
    "clusterapi-cloud-config-authoritative",
    "cordon-node-before-terminating",
    "daemonset-eviction-for-empty-nodes",
    "daemonset-eviction-for-occupied-nodes",
    "debugging-snapshot-enabled",
    "drain-priority-config",
    "dynamic-node-delete-delay-after-taint-enabled",
    "emit-per-nodegroup-metrics",
    "enable-csi-node-aware-scheduling",
    "enable-dynamic-resource-allocation",
    "enforce-node-group-min-size",
    "estimator",
    "fastpath-binpacking-enabled",
    "feature-gates",
    "force-delete-failed-nodes",
    "force-delete-unregistered-nodes",
    "frequent-loops-enabled",
    "ignore-taint",
    "initial-node-group-backoff-duration",
    "kubeconfig",
    "kubernetes",
    "legacy-stderr-threshold-behavior",
    "max-allocatable-difference-ratio",
    "max-autoprovisioned-node-group-count",
    "max-binpacking-time",
    "max-bulk-soft-taint-count",
    "max-bulk-soft-taint-time",
    "max-failing-time",
    "max-free-difference-ratio",
    "max-graceful-termination-sec",
    "max-inactivity",
    "max-node-group-backoff-duration",
    "max-node-skip-eval-time-tracker-enabled",
    "max-node-startup-time",
    "max-nodegroup-binpacking-duration",
    "max-pod-eviction-time",
    "max-startup-time",
    "memory-difference-ratio",
    "namespace",
    "node-autoprovisioning-enabled",
    "node-delete-delay-after-taint",
    "node-deletion-batcher-interval",
    "node-deletion-candidate-ttl",
    "node-deletion-delay-timeout",
    "node-group-auto-discovery",
    "node-group-backoff-reset-timeout",
    "node-info-cache-expire-time",
    "node-removal-latency-tracking-enabled",
    "nodes",
    "one-output",
    "parallel-drain",
    "parallel-scale-up",
    "pod-injection-limit",
    "predicate-parallelism",
    "profiling",
    "record-duplicated-events",
    "regional",
    "salvo-scale-up",
    "salvo-scale-up-budget",
    "scale-down-candidates-pool-min-count",
    "scale-down-candidates-pool-ratio",
    "scale-down-non-empty-candidates-count",
    "scale-down-simulation-timeout",
    "scale-from-unschedulable",
    "scale-up-from-zero",
    "scaleup-simulation-for-skipped-node-groups-enabled",
    "skip-headers",
    "skip-log-headers",
    "startup-taint",
    "startup-taint-prefix",
    "status-config-map-name",
    "status-taint",
    "stderrthreshold",
    "user-agent",
    "v",
    "vmodule",
    "write-status-configmap",
]
_OTHER_FAMILIES = (
    "alsolog",
    "balancing-",
    "capacity-buffer-",
    "check-capacity-",
    "gce-",
    "grpc-",
    "kube-",
    "leader-elect",
    "log",
    "provisioning-request-",
)
_KNOWN = {*_OTHERS, *MADE_UP, *(name for step in Step for name in (*_REPLAYED[step], *_BEARING[step]))}


def unmodelled_flags(flags: Flags, step: Step) -> Iterator[str]:
    """Each flag that may bear on this step, and that the replay can't follow."""
    for name in flags.names:
        value = flags.text(name)
        if name in _REPLAYED[step] and "$" in value:
            yield f"--{name}, whose value comes from a variable"
        elif name in _BEARING[step] and re.fullmatch(_BEARING[step][name], value, re.IGNORECASE):
            yield f"--{name}"
        elif name and name not in _KNOWN and not name.startswith(_OTHER_FAMILIES):
            yield f"--{name}, which no release up to 1.36 has"
