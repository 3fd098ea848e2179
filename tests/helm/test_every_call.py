"""Every playbook and Kubernetes fix under the chart's permissions, with the API server's audit log as the witness."""

from contextlib import ExitStack

import pytest

from bot.commands.questions import scan, why
from bot.commands.targets import Target
from bot.settings import ClusterSettings
from bot.sources.cluster import writer
from bot.sources.cluster.mirror import MIRRORED
from bot.sources.cluster.permissions import READS, WRITES
from bot.sources.connection import Cluster
from bot.sources.writes import WriteRefused
from bot.store.records import State, StepState
from bot.store.store import Store
from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED
from playbooks.controllers.replica_set import DELETION_COST
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.fixes.kinds.hpa_set_behavior import SetWindow
from playbooks.fixes.kinds.hpa_set_bounds import SetBounds
from playbooks.fixes.kinds.keda_patch import RemoveKedaMarks
from playbooks.fixes.kinds.node_annotate import UnmarkNode
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.fixes.kinds.node_label import LabelNodes
from playbooks.fixes.kinds.nodepool_set_disruption import SetDisruption
from playbooks.fixes.kinds.pdb_budgets import AllowOne, CoverWithBudget
from playbooks.fixes.kinds.pod_allow_eviction import AllowEviction
from playbooks.fixes.kinds.pod_delete import DeletePods
from playbooks.fixes.kinds.pod_set_deletion_cost import SetDeletionCost
from playbooks.fixes.kinds.workload_allow_eviction import MarkTemplate
from playbooks.fixes.kinds.workload_prefer_nodes import PreferNodes
from playbooks.fixes.kinds.workload_scale import Scale
from playbooks.fixes.kinds.workload_set_grace_period import SetGracePeriod
from playbooks.fixes.registry import FIX_KINDS
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.keda import PAUSED
from playbooks.model.kinds import Ref
from playbooks.views.workload.placement import OUR_COST
from tests import manifests as m
from tests.lab import chart
from tests.lab.bot_process import APPROVER, ASKER, LAB_CLUSTER
from tests.lab.incidents import gpu_node_comes_too_late, settle, stage
from tests.lab.kubelets import SCRIPTED
from tests.lab.processes import wait_for
from tests.office import Office

APART = {"key": "lab/apart", "effect": "NoSchedule"}
FULL, SPARE = (m.node(name, labels={"pool": "apart"}, taints=[APART]) for name in ("full", "spare"))
SCALABLE = ("Deployment", "StatefulSet", "Rollout")


def ref(obj):
    return Ref("lab", obj["kind"], obj["metadata"].get("namespace", ""), obj["metadata"]["name"])


def hpa_fixes(plane, namespace, cluster):
    """A long window holds the counts still."""
    held, resting = m.workload("held", namespace, 3), m.workload("resting", namespace, 2)
    slow = {"stabilizationWindowSeconds": 600}
    hpa = m.hpa(held, m.resource("cpu", 80), m.resource("memory", 80), down=slow)
    at_minimum = m.hpa(resting, m.resource("cpu", 80), down=slow)
    plane.apply(resting, at_minimum)
    stage(plane, held, hpa, {"cpu": "14m", "memory": "157Mi"})
    settle(plane, resting)
    offered = wait_for(lambda: why(cluster.world(), Target("held", namespace=namespace)).fixes)
    yield from (fix.request for fix in offered if fix.kind in ("hpa.set-target", "hpa.remove-metric"))
    yield FixRequest(ref(hpa), SetWindow(500))
    yield FixRequest(ref(at_minimum), SetBounds(1))


def keda_fixes(plane, namespace):
    worker = m.workload("worker", namespace, 0)
    scaled = m.scaled_object(worker, {"type": "cron", "metadata": {}})
    scaled["metadata"]["annotations"] = {PAUSED: "true"}
    plane.apply(worker, scaled)
    yield FixRequest(ref(scaled), RemoveKedaMarks((PAUSED,)))


def workload_fixes(plane, namespace):
    for kind in SCALABLE:
        workload = m.workload(kind.lower(), namespace, 0, kind=kind)
        plane.apply(workload)
        for edit in (SetGracePeriod(5), PreferNodes("pool", "apart"), MarkTemplate(), Scale(1)):
            yield FixRequest(ref(workload), edit)


def lasting_fixes(plane, stack):
    dns, proxy = (m.workload(name, "kube-system", 2) for name in ("dns", "proxy"))
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": m.metadata("proxy", "kube-system")}
    budget["spec"] = {"selector": proxy["spec"]["selector"], "minAvailable": "100%"}
    disruption = {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "Never", "budgets": [{"nodes": "0"}]}
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "closed"}}
    stack.enter_context(plane.holding(dns, proxy, budget, pool | {"spec": {"disruption": disruption}}))
    settle(plane, dns)
    wait_for(lambda: plane.get(budget).get("status", {}).get("currentHealthy") == 2)
    yield FixRequest(ref(dns), CoverWithBudget())
    yield FixRequest(ref(budget), AllowOne())
    yield FixRequest(ref(pool), SetDisruption("WhenEmptyOrUnderutilized", "5m", (0,)))


def bound_volume(namespace):
    size, shared = {"storage": "1Gi"}, {"accessModes": ["ReadWriteMany"]}
    volume = shared | {"capacity": size, "hostPath": {"path": "/data"}, "claimRef": m.metadata("data", namespace)}
    claim = shared | {"resources": {"requests": size}, "volumeName": namespace}
    return (
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": namespace}, "spec": volume},
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": m.metadata("data", namespace), "spec": claim},
    )


def pod_and_node_fixes(plane, namespace, stack, claim):
    web = m.workload("web", namespace, 2)
    web["spec"]["template"]["spec"] |= {"nodeSelector": {"pool": "apart"}, "tolerations": [APART]}
    web["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    stack.enter_context(plane.holding(FULL, claim, web))
    settle(plane, web)
    stack.enter_context(plane.holding(SPARE))
    pod = plane.pods(namespace, "app=web")[0]
    plane.patch(pod, {"metadata": {"annotations": {DELETION_COST: "-100", OUR_COST: "-100"}}})
    yield FixRequest(ref(web), SetDeletionCost(()))
    yield FixRequest(ref(pod), AllowEviction())
    finished = m.pod("finished", namespace, "spare") | {"status": {"phase": "Failed"}}
    finished["metadata"]["labels"] = {"app": "web", SCRIPTED: "true"}
    plane.apply(finished)
    yield FixRequest(ref(web), DeletePods(("finished",)))
    plane.patch(FULL, {"metadata": {"annotations": {SCALE_DOWN_DISABLED: "true"}}})
    yield FixRequest(ref(FULL), UnmarkNode(SCALE_DOWN_DISABLED))
    yield FixRequest(ref(FULL), LabelNodes("tier", (("full", "burst"),)))
    yield FixRequest(ref(FULL), DrainNodes(("full",)))


def choosy_pod(plane, namespace):
    """Only such a pod makes the fit check read storage classes, attach limits and namespaces' labels."""
    storage = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": namespace}}
    storage |= {"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"}
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": m.metadata("later", namespace)}
    apart = {"labelSelector": {}, "namespaceSelector": {"matchLabels": {"team": "a"}}, "topologyKey": "pool"}
    spec = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}}
    spec["volumes"] = [{"name": "later", "persistentVolumeClaim": {"claimName": "later"}}]
    pod = m.pod("choosy", namespace, requests={"cpu": "9000"}, **spec)
    with plane.holding(storage):
        plane.apply(claim | {"spec": wanted | {"storageClassName": namespace}}, pod)
        yield Target("choosy", kinds.POD.name, namespace)


def questions(plane, namespace, stack):
    """For what no fix reads: other targets, metrics (one has no value), a pending pod and Karpenter."""
    plane.metrics.external[namespace, "queue"] = ["5"]
    older = m.workload("older", namespace, 1, kind="ReplicationController", selector={"app": "older"})
    for workload in (older | {"apiVersion": "v1"}, m.workload("bare", namespace, 1, kind="ReplicaSet")):
        plane.apply(workload, m.hpa(workload, m.external("queue", m.average("5")), m.per_pod("load", "5"), minimum=1))
        settle(plane, workload)
        yield Target(ref(workload).name, kinds.HPA.name, namespace)
    plane.apply(m.pod("huge", namespace, requests={"cpu": "9000"}))
    yield Target("huge", kinds.POD.name, namespace)
    yield from choosy_pod(plane, namespace)
    yield Target("spare", kinds.NODE.name)
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "batch"}, "spec": {}}
    stack.enter_context(plane.holding(pool))
    yield Target("batch", kinds.NODE_POOL.name)
    yield Target("ci-gpu", kinds.GROUP)


def is_rolled_out(deployment):
    status = deployment["status"]
    is_seen = status["observedGeneration"] == deployment["metadata"]["generation"]
    return is_seen and status["replicas"] == status.get("updatedReplicas") == status.get("readyReplicas")


def carry_out(office, request, read_only):
    plan = office.desk.propose(request, ASKER, "C1", "1.0")
    for step in plan.fix.steps:
        with pytest.raises(WriteRefused, match="denied: needs the permission"):
            writer.send(read_only.api, step)
    office.desk.decide(plan.id, APPROVER, "2.0", approve=True)
    plan = wait_for(lambda: (now := office.look(plan)).state is not State.APPROVED and now, 20)
    assert {each.state for each in plan.journal} == {StepState.APPLIED}, (plan.fix.summary, plan.outcome)
    return plan


def permission_for(call):
    """As (group, resource, verb)."""
    about = call["objectRef"]
    group, resource = about.get("apiGroup", ""), "/".join(filter(None, [about["resource"], about.get("subresource")]))
    return group, "*" if group in ("custom.metrics.k8s.io", "external.metrics.k8s.io") else resource, call["verb"]


def test_every_fix_works_with_writes_on_and_is_denied_with_them_off_and_no_grant_is_idle(
    plane, namespace, aws, redis_server, monkeypatch
):
    def connected(kubeconfig):
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        cluster = Cluster(ClusterSettings(**LAB_CLUSTER))
        assert cluster.api
        return cluster

    with ExitStack() as stack:
        volume, claim = bound_volume(namespace)
        # Well ahead of its claim, which would otherwise wait 15 s for the controller's next pass.
        stack.enter_context(plane.holding(volume))
        name, kubeconfig = stack.enter_context(chart.access(plane, writes=chart.ALL_WRITES))
        reader, reading = stack.enter_context(chart.access(plane))
        read_only, cluster = connected(reading), connected(kubeconfig)
        office, done = Office(cluster, Store(redis_server.url), None), set()
        office.configure(second_person="never")
        _, autoscaler = stack.enter_context(gpu_node_comes_too_late(plane, aws))
        for requests in (
            hpa_fixes(plane, namespace, read_only),
            keda_fixes(plane, namespace),
            pod_and_node_fixes(plane, namespace, stack, claim),
            workload_fixes(plane, namespace),
            lasting_fixes(plane, stack),
            [FixRequest(ref(autoscaler), SetFlag("max-node-provision-time", "20m"))],
        ):
            for request in requests:
                plan = carry_out(office, request, read_only)
                wait_for(lambda: is_rolled_out(plane.get(autoscaler)))  # or its Undo would be refused
                if plan.fix.is_reversible:
                    carry_out(office, plan.undoing, read_only)
                done.add(plan.fix.kind)
        assert done == {name for name, kind in FIX_KINDS.items() if kind.family in WRITES}
        for target in questions(plane, namespace, stack):
            why(read_only.world(), target)
        scan(read_only.world_for_scan(""), "")
        read_only.start_mirror()
        stack.callback(read_only.mirror.stop)
        wait_for(lambda: len(read_only.mirror.snapshot()) == len(MIRRORED))
        for workload in ("deployment", "statefulset", "rollout"):
            why(read_only.world(), Target(workload, namespace=namespace))

    def calls_by(account):
        calls = (
            each for each in plane.audit_log() if each["user"]["username"].endswith(account) and "objectRef" in each
        )
        return {(permission_for(each), each["responseStatus"]["code"] == 403) for each in calls}

    reads = {(each.group, each.resource, each.verb) for each in READS}
    writes = {(each.group, each.resource, each.verb) for family in WRITES.values() for each in family}
    assert {call for call, _ in calls_by(reader) | calls_by(name)} == reads | writes
    assert [call for call, is_denied in calls_by(name) if is_denied] == []
    assert [call for call, is_denied in calls_by(reader) if is_denied != (call in writes)] == []
