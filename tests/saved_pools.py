"""Builds what someone would have saved of a cluster that Karpenter runs."""

from tests import manifests as m
from tests.saved import ago
from tests.saved_groups import DAY, SavedGroup

TYPE, HOSTNAME = "node.kubernetes.io/instance-type", "kubernetes.io/hostname"
OPT_OUT = "karpenter.sh/do-not-disrupt"


def types(*names, **more):
    return {"key": TYPE, "operator": "In", "values": list(names), **more}


class Fleet(SavedGroup):
    """Karpenter and one NodePool, whose budget holds nothing back. Nodes have been quiet for two minutes."""

    def __init__(self, version="1.14.1", env=(), requirements=(), limits=None, replicas=None, **disruption):
        super().__init__()
        self.without("AutoScalingGroups")
        variables = [{"name": name, "value": value} for name, value in dict(env).items()]
        program = {"name": "controller", "image": f"example.com/karpenter/controller:{version}", "env": variables}
        self.karpenter = m.workload("karpenter", "kube-system", 1, program)
        self.karpenter["status"] = {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}
        self.objects.append(self.karpenter)
        spec = {
            "disruption": {"consolidateAfter": "1m", "budgets": [{"nodes": "100%"}], **disruption},
            "template": {"spec": {"requirements": list(requirements)}},
            "limits": limits,
            "replicas": replicas,
        }
        self.pool = self.add("NodePool", "default", spec=spec, status={"resources": {"cpu": "8"}, "conditions": []})
        self.claims = {}

    def add(self, kind, name, age=DAY, **parts):
        metadata = {"name": name, "labels": {"karpenter.sh/nodepool": "default"}, "creationTimestamp": ago(age)}
        self.objects.append({"apiVersion": "karpenter.sh/v1", "kind": kind, "metadata": metadata, **parts})
        return self.objects[-1]

    def node(self, name, *cpus, size="xlarge", capacity="on-demand", quiet=120, age=DAY, zone="us-east-1a", **spec):
        """An m5 with a pod for each of `cpus`, named after it: a0, a1. `spec` is its claim's."""
        cores = {"large": 2, "xlarge": 4, "2xlarge": 8, "4xlarge": 16}[size]
        labels = {"karpenter.sh/nodepool": "default", "karpenter.sh/initialized": "true", TYPE: f"m5.{size}"}
        labels |= {"karpenter.sh/capacity-type": capacity, "topology.kubernetes.io/zone": zone, HOSTNAME: name}
        room = {"cpu": str(cores), "memory": f"{4 * cores}Gi"}
        self.objects.append(m.node(f"node-{name}", f"i-0{name * 8}", labels, created=ago(age), **room))
        status = {"nodeName": f"node-{name}", "lastPodEventTime": ago(quiet)}
        status["conditions"] = [m.condition(each, True) for each in ("Launched", "Registered", "Initialized")]
        self.claims[name] = self.add("NodeClaim", f"default-{name}", age, spec=spec, status=status)
        self.agent = m.owned_by(self.pod(f"agent-{name}", name, requests={"cpu": "10m"}), "DaemonSet", "agent")
        for at, cpu in enumerate(cpus):
            self.pod(f"{name}{at}", name, requests={"cpu": cpu})
        return self

    def named(self, name):
        return next(each for each in self.objects if each["metadata"]["name"] == name)

    def mark(self, name, condition, age=60, reason=""):
        marked = m.condition(condition, True, reason, lastTransitionTime=ago(age))
        self.claims[name]["status"]["conditions"].append(marked)
        return self

    def opt_out(self, name, value="true"):
        self.named(name)["metadata"]["annotations"] = {OPT_OUT: value}
        self.named(name)["status"]["startTime"] = ago(600)
        return self

    def guard(self, pod, allowed=0, name="guard"):
        budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": m.metadata(name, "shop")}
        spec = {"selector": {"matchLabels": {"app": pod}}, "maxUnavailable": allowed}
        status = {"disruptionsAllowed": allowed, "currentHealthy": 1, "expectedPods": 1}
        self.objects.append(budget | {"spec": spec, "status": status})
        return self

    def taint(self, name):
        self.node_of(name)["spec"]["taints"].append({"key": "karpenter.sh/disrupted", "effect": "NoSchedule"})
        return self

    def delete(self, name, age=60):
        for each in (self.node_of(name), self.claims[name]):
            each["metadata"]["deletionTimestamp"] = ago(age)
        return self.taint(name)

    def unready(self, name):
        self.node_of(name)["status"]["conditions"][0]["status"] = "False"
        return self

    def uninitialized(self, name):
        del self.node_of(name)["metadata"]["labels"]["karpenter.sh/initialized"]
        self.claims[name]["status"]["conditions"].pop()
        return self

    def why(self, name="a"):
        return self.ask(f"node/node-{name}")


def with_room(*cpus, claim=(), **pool):
    """Node a, and a busy node b that has room for two more cpus."""
    return Fleet(**pool).node("a", *cpus, **dict(claim)).node("b", "5500m", size="2xlarge")
