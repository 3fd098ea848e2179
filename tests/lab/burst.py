"""A burst brings two nodes to four, and the scale-in afterwards takes the pods of the original four."""

from contextlib import ExitStack

from tests import manifests as m
from tests.lab.incidents import reasons, settle, stage
from tests.lab.processes import wait_for

APART = {"key": "lab/burst", "effect": "NoSchedule"}  # from every other test's pods
NEIGHBOURS = ("1", "1", "400m", "400m")  # they leave room for one, one, two and two pods


class Burst:
    def __init__(self, plane, aws, namespace):
        self.plane, self.namespace, self._stack, self._bursts = plane, namespace, ExitStack(), 0
        self.group = aws.add_group("workers", minimum=4, desired=6, tags=m.discovery_tags("lab"))
        self.deployment = m.workload("storefront", namespace, 4, m.container(cpu="600m"))
        self.deployment["spec"]["template"]["spec"] |= {"nodeSelector": {"pool": "web"}, "tolerations": [APART]}
        self.hpa = m.hpa(self.deployment, m.resource("cpu", 60), minimum=4, maximum=8)

    def __enter__(self):
        originals = [self._node(f"original-{number}", number, "2") for number in range(4)]
        self._stack.enter_context(self.plane.holding(*originals))
        for number, cpu in enumerate(NEIGHBOURS):
            self.plane.apply(m.pod(f"db-{number}", self.namespace, f"original-{number}", {"cpu": cpu}))
        self._stack.enter_context(self.plane.holding(self.deployment))
        stage(self.plane, self.deployment, self.hpa, {"cpu": "60m"})
        self._new = self._stack.enter_context(ExitStack())
        return self

    def __exit__(self, *_):
        self._stack.close()

    def come_and_go(self):
        """To 8 pods on 6 nodes, and the load is gone again; only the HPA's window still holds them."""
        self._new.close()  # as the autoscaler would, the nodes of an earlier burst
        self._bursts += 1
        self.new_nodes = [f"new-{self._bursts}{letter}" for letter in "ab"]
        self._window(300)
        self.plane.metrics.usage[self.namespace] = lambda *_: {"cpu": "1200m"}
        wait_for(lambda: sum(map(len, self.placement().values())) == 6)
        self._new.enter_context(
            self.plane.holding(*(self._node(name, 4 + at, "1") for at, name in enumerate(self.new_nodes)))
        )
        settle(self.plane, self.deployment)
        self.plane.metrics.usage[self.namespace] = lambda *_: {"cpu": "60m"}
        wait_for(lambda: "ScaleDownStabilized" in reasons(self.plane, self.hpa))

    def end_the_window(self):
        self._window(0)
        wait_for(lambda: sum(map(len, self.placement().values())) == 4)
        settle(self.plane, self.deployment)
        wait_for(lambda: self.plane.get(self.hpa)["status"]["currentReplicas"] == 4)

    def placement(self):
        found = {}
        for pod in self.plane.pods(self.namespace, "app=storefront"):
            if node := pod["spec"].get("nodeName"):
                found.setdefault(node, []).append(pod)
        return found

    def occupied(self):
        return sorted(set(self.new_nodes) & self.placement().keys())

    def _window(self, seconds):
        self.plane.patch(self.hpa, {"spec": {"behavior": {"scaleDown": {"stabilizationWindowSeconds": seconds}}}})

    def _node(self, name, number, cpu):
        labels = {"pool": "web", "topology.kubernetes.io/zone": f"us-east-1{'ab'[number % 2]}"}
        return m.node(name, self.group.launched[number], labels, [APART], cpu=cpu)
