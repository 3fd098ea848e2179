"""The kinds that scalewhy knows by name, and references to objects."""

from dataclasses import dataclass

from msgspec import Struct


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@dataclass(frozen=True)
class Kind:
    name: str
    api_version: str
    plural: str
    short: str
    is_namespaced: bool = True

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def resource(self) -> str:
        """The name that RBAC rules and kubectl use."""
        return f"{self.plural}.{self.group}" if self.group else self.plural


HPA = Kind("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", "hpa")
SCALED_OBJECT = Kind("ScaledObject", "keda.sh/v1alpha1", "scaledobjects", "scaledobject")
DEPLOYMENT = Kind("Deployment", "apps/v1", "deployments", "deploy")
STATEFUL_SET = Kind("StatefulSet", "apps/v1", "statefulsets", "sts")
REPLICA_SET = Kind("ReplicaSet", "apps/v1", "replicasets", "rs")
REPLICATION_CONTROLLER = Kind("ReplicationController", "v1", "replicationcontrollers", "rc")
ROLLOUT = Kind("Rollout", "argoproj.io/v1alpha1", "rollouts", "rollout")
POD = Kind("Pod", "v1", "pods", "pod")
POD_METRICS = Kind("PodMetrics", "metrics.k8s.io/v1beta1", "pods", "podmetrics")
EVENT = Kind("Event", "v1", "events", "event")
NODE = Kind("Node", "v1", "nodes", "node", is_namespaced=False)
API_SERVICE = Kind("APIService", "apiregistration.k8s.io/v1", "apiservices", "apiservice", is_namespaced=False)
DAEMON_SET = Kind("DaemonSet", "apps/v1", "daemonsets", "ds")
CONFIG_MAP = Kind("ConfigMap", "v1", "configmaps", "configmap")
BUDGET = Kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", "pdb")
VOLUME_CLAIM = Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims", "pvc")
VOLUME = Kind("PersistentVolume", "v1", "persistentvolumes", "pv", is_namespaced=False)
STORAGE_CLASS = Kind("StorageClass", "storage.k8s.io/v1", "storageclasses", "sc", is_namespaced=False)
CSI_NODE = Kind("CSINode", "storage.k8s.io/v1", "csinodes", "csinode", is_namespaced=False)
NAMESPACE = Kind("Namespace", "v1", "namespaces", "ns", is_namespaced=False)
NODE_POOL = Kind("NodePool", "karpenter.sh/v1", "nodepools", "nodepool", is_namespaced=False)
NODE_CLAIM = Kind("NodeClaim", "karpenter.sh/v1", "nodeclaims", "nodeclaim", is_namespaced=False)
# AWS's, which appear only in references.
GROUP = "AutoScalingGroup"
INSTANCE = "Instance"

WORKLOAD_KINDS = (DEPLOYMENT, STATEFUL_SET, ROLLOUT, REPLICA_SET, REPLICATION_CONTROLLER)
# These only refine the check of where a pod fits, so an install that may not read them still gets its answers.
REFINING_KINDS = (STORAGE_CLASS, CSI_NODE, NAMESPACE)
_OTHER_KINDS = (
    *REFINING_KINDS,
    POD,
    POD_METRICS,
    EVENT,
    NODE,
    API_SERVICE,
    DAEMON_SET,
    CONFIG_MAP,
    BUDGET,
    VOLUME_CLAIM,
    VOLUME,
    NODE_POOL,
    NODE_CLAIM,
)
KINDS = {kind.name: kind for kind in (HPA, SCALED_OBJECT, *WORKLOAD_KINDS, *_OTHER_KINDS)}


def short_name(kind: str) -> str:
    if kind in KINDS:
        return KINDS[kind].short
    return "asg" if kind == GROUP else kind.lower()


def known_kind(name: str, api_version: str) -> Kind | None:
    """None also for a custom resource that only shares the name of a kind we know."""
    kind = KINDS.get(name)
    return kind if kind and (not api_version or group_of(api_version) == kind.group) else None


class Ref(Struct, frozen=True, order=True):
    cluster: str
    kind: str
    namespace: str
    name: str

    @property
    def short_kind(self) -> str:
        return short_name(self.kind)

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return "/".join(part for part in (self.short_kind, self.namespace, self.name) if part)


SCALABLE = (DEPLOYMENT, STATEFUL_SET, ROLLOUT)  # the workloads that a fix may change
