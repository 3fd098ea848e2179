"""Builds a saved cluster with whole workloads on priced nodes, for savings plans."""

from bot.commands.savings import savings
from bot.sources.prices import ListPrices
from tests import manifests as m
from tests.saved import ago, world_of
from tests.saved_groups import SavedGroup

TYPE = "node.kubernetes.io/instance-type"
HOURLY = {"small": 0.1, "large": 0.25}
PINNED = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}


class Estate(SavedGroup):
    """Nodes n0, n1 and so on, of 4 cpus each, under Cluster Autoscaler."""

    def __init__(self, *types, flags=(), **group):
        super().__init__(len(types), flags=list(flags), **{"maximum": 100} | group)
        self.samples = []
        self.names = {f"node-{instance}": f"n{at}" for at, instance in enumerate(self.serving)}
        for instance, instance_type in zip(self.serving, types, strict=True):
            self.node_of(instance)["metadata"]["labels"] = {TYPE: instance_type}

    def deploy(self, name, cpu, *nodes, marks=(), uses=None, namespace="shop", kind="Deployment", **spec):
        """A pod of `cpu` thousandths on each of the numbered nodes. Scale-in takes the last first."""
        requests = {"cpu": f"{cpu}m", "memory": "64Mi"}
        workload = m.workload(name, namespace, len(nodes), m.container(**requests), kind=kind)
        workload["spec"]["template"]["metadata"]["annotations"] = dict(marks)
        workload["status"] = dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), len(nodes))
        self.objects.append(workload)
        for at, node in enumerate(nodes):
            pod = self.pod(f"{name}-{at}", self.serving[node], namespace, requests=requests, **spec)
            cost = {"controller.kubernetes.io/pod-deletion-cost": str(-at)}
            pod["metadata"] |= {"labels": {"app": name, "pod-template-hash": "abc"}, "annotations": dict(marks) | cost}
            pod["status"]["startTime"] = ago(86400)
            m.owned_by(pod, *(("ReplicaSet", f"{name}-abc") if kind == "Deployment" else (kind, name)))
            usage = [{"name": "app", "usage": {"cpu": f"{cpu if uses is None else uses}m", "memory": "1Mi"}}]
            self.samples.append({"metadata": pod["metadata"], "timestamp": ago(0), "containers": usage})
        return workload

    def guard(self, name, healthy, expected=None, **metadata):
        spec = {"selector": {"matchLabels": {"app": name}}, "maxUnavailable": 0}
        status = {"disruptionsAllowed": 0, "currentHealthy": healthy, "expectedPods": expected or healthy}
        budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "spec": spec, "status": status}
        self.objects.append(budget | {"metadata": m.metadata(name, "shop", **metadata)})
        return self.objects[-1]

    def documents(self):
        usage = {"kind": "PodMetricsList", "apiVersion": "metrics.k8s.io/v1beta1", "items": self.samples}
        return [*({key: value} for key, value in self.aws.items()), *self.objects, usage]

    def world(self):
        world = world_of(self.documents())
        world.prices = ListPrices(HOURLY, None)
        return world

    def plan(self, *scope):
        return savings(self.world(), *scope)

    def told(self, steps):
        """Each step's fix kinds, and the nodes that it frees."""
        return [(sorted(fix.kind for fix in each.fixes), [self.names[name] for name in each.frees]) for each in steps]
