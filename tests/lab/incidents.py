"""Incidents staged on the control plane and in the AWS stand-in."""

from contextlib import contextmanager
from datetime import timedelta

from tests import manifests as m
from tests.lab.kubelets import SCRIPTED, stamp
from tests.lab.processes import wait_for

GPU_BOOT = 480


def settle(plane, workload):
    """Wait until the workload has exactly its count of ready pods, and those that it deleted are gone."""
    namespace = workload["metadata"]["namespace"]

    def is_settled():
        found = plane.get(workload)
        status = found.get("status", {})
        if not status.get("readyReplicas", 0) == status.get("replicas", 0) == found["spec"]["replicas"]:
            return False
        # The status stops counting a pod before its kubelet has confirmed the stop.
        pods = () if namespace in plane.kubelets.never_exit else plane.pods(namespace, f"!{SCRIPTED}")
        return not any("deletionTimestamp" in pod["metadata"] for pod in pods)

    wait_for(is_settled)


def reasons(plane, hpa):
    return {each["reason"] for each in plane.get(hpa).get("status", {}).get("conditions", [])}


def stage(plane, workload, hpa, usage, until="ValidMetricFound"):
    """Ready pods that each use `usage`, and an HPA whose status shows the reason `until`."""
    plane.metrics.usage[workload["metadata"]["namespace"]] = usage if callable(usage) else lambda *_: usage
    plane.apply(workload)
    settle(plane, workload)
    plane.apply(hpa)
    wait_for(lambda: until in reasons(plane, hpa))


def three_replicas_for_days(plane, namespace):
    """A minimum of 2, with memory at 61% and cpu at 14% of targets of 80%."""
    deployment = m.workload("checkout", namespace, 3)
    hpa = m.hpa(deployment, m.resource("cpu", 80), m.resource("memory", 80))
    stage(plane, deployment, hpa, {"cpu": "14m", "memory": "157Mi"})
    return deployment, hpa


def hook_holds_scale_in(aws, name="orders-worker", desired=2, stop_short=0, **fields):
    """Two instances have waited 24 minutes on a one-hour launch hook, beside two that serve.

    `stop_short` leaves the last seconds to another incident on the same clock.
    """
    aws.rewind(3600)
    group = aws.add_group(name, tags={"ManagedBy": "terraform"} | fields.pop("tags", {}), **fields)
    group.set_desired(2)
    aws.advance(60)
    group.add_hook("await-config", "launch", target="arn:aws:sns:us-east-1:111122223333:orders-lifecycle")
    aws.advance(3540 - 1440)
    group.set_desired(4)
    aws.advance(780)
    if desired != 4:
        group.set_desired(desired)
    aws.advance(660 - stop_short)
    return group, [instance for instance, state in group.states().items() if state == "Pending:Wait"]


def slow_boot(uptime):
    """A GPU node's console: it builds its driver and pulls images for seven minutes."""
    steps = [
        (0, "Linux version 6.1.158"),
        (12, "cloud-init[1873]: + export REGISTRY_TOKEN=s3cr3t-t0ken"),
        (96, "cloud-init[1873]: + sh NVIDIA-Linux-x86_64.run --silent --dkms"),
        (200, "cloud-init[1873]: Building kernel modules"),
        *((300 + 30 * n, f"cloud-init[1873]: pulling image {n + 1} of 4") for n in range(4)),
        (420, "cloud-init[1873]: Cloud-init v. 22.2.2 finished at noon. Datasource DataSourceEc2.  Up 420.00 seconds"),
    ]
    return "".join(f"[{at:5}.000000] {text}\n" for at, text in steps if at <= uptime)


def health_check_kills_slow_boots(aws, name="render-gpu", **fields):
    aws.rewind(800)
    group = aws.add_group(
        name, instance_type="g4dn.xlarge", HealthCheckType="ELB", HealthCheckGracePeriod=300, **fields
    )
    group.healthy_after, group.console = 450, slow_boot
    group.set_desired(1)
    aws.advance(800)
    return group


@contextmanager
def running_autoscaler(plane, *flags, log="", version="1.30.7"):
    """Cluster Autoscaler's Deployment and log. The program itself doesn't run."""
    deployment = m.autoscaler("lab", *flags, version=version)
    plane.kubelets.logs["cluster-autoscaler"] = log
    with plane.holding(deployment):
        settle(plane, deployment)
        yield deployment
    wait_for(lambda: not plane.pods("kube-system", "app=cluster-autoscaler"))


@contextmanager
def gpu_node_comes_too_late(plane, aws, name="ci-gpu"):
    """A group went from 0 to 1 eight minutes ago. Its node is Ready only now; the autoscaler gave up after five."""
    if not aws.groups:
        aws.rewind(GPU_BOOT)
    group = aws.add_group(name, maximum=2, instance_type="g4dn.2xlarge", tags=m.discovery_tags("lab"))
    group.console = slow_boot
    group.set_desired(1)
    aws.advance(GPU_BOOT)
    gave_up, retry = aws.now() - timedelta(seconds=178), aws.now() + timedelta(seconds=122)
    lines = [
        f"Scale-up timed out for node group {name} after 5m2s",
        f"Disabling scale-up for node group {name} until {retry:%Y-%m-%d %H:%M:%S}.5 +0000 UTC; errorCode=timeout",
        f"Failed to find readiness information for {name}",
    ]
    log = "".join(f"W{gave_up:%m%d %H:%M:%S}.000000       1 clusterstate.go:272] {line}\n" for line in lines)
    labels = {"node.kubernetes.io/instance-type": "g4dn.2xlarge"}
    taints = [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]
    node = m.node(
        "ip-10-0-8-40.ec2.internal", group.launched[0], labels, taints, since=stamp(), **{"nvidia.com/gpu": "1"}
    )
    with plane.holding(node), running_autoscaler(plane, "--max-node-provision-time=5m", log=log) as autoscaler:
        yield group, autoscaler
