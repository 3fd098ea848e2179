"""Builds what someone would have saved of one group, and of the cluster behind it."""

import tempfile
from datetime import timedelta
from pathlib import Path

from bot.commands.questions import why
from bot.commands.targets import parse_target
from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED
from tests import manifests as m
from tests.saved import NOW, ago, world_of

DAY = 86400
SCRIPT_FAILS = (
    "[ 12.0] cloud-init[9]: setup.sh: line 3: jq: command not found\n[ 12.1] Failed to run module scripts-user"
)


def boot_log(*lines):
    return "\n".join(f"[{at:5}.000000] cloud-init[9]: {text}" for at, text in lines)


def finished_after(seconds):
    return boot_log((seconds, f"Cloud-init v. 22 finished at noon. Up {seconds}.00 seconds"))


class SavedGroup:
    """A group named workers. With `flags`, it belongs to a cluster whose Cluster Autoscaler has those."""

    def __init__(self, serving=0, desired=None, minimum=0, maximum=10, flags=None, version="1.30.7", tags=(), **fields):
        self.aws = {key: [] for key in ("Activities", "LifecycleHooks", "ScalingPolicies", "MetricAlarms")}
        self.aws |= {"ScheduledUpdateGroupActions": [], "InstanceRefreshes": [], "AutoScalingGroups": []}
        self.objects, self.replies, self.log, self._is_clustered = [], [], [], flags is not None
        self.group = self.add_group(
            "workers", serving if desired is None else desired, minimum, maximum, tags, **fields
        )
        if self._is_clustered:
            self.autoscaler = m.autoscaler("prod", *flags, version=version)
            self.objects += [self.autoscaler, m.node("system", "i-0aaaaaaaa", taints=[{"key": "system"}])]
        self.serving = [self.launch(DAY, ready_after=60) for _ in range(serving)]

    def add_group(self, name, desired=0, minimum=0, maximum=10, tags=(), **fields):
        tags = (m.discovery_tags("prod") if self._is_clustered else {}) | dict(tags)
        group = {"AutoScalingGroupName": name, "MinSize": minimum, "MaxSize": maximum, "DesiredCapacity": desired}
        group |= {"Instances": [], "Tags": [{"Key": key, "Value": value} for key, value in tags.items()], **fields}
        self.aws["AutoScalingGroups"].append(group)
        return group

    def record(self, key, **fields):
        self.aws[key].append({"AutoScalingGroupName": "workers", **fields})
        return self

    def activity(self, description, age, status="Successful", cause="a user request", message=""):
        times = {"StartTime": ago(age), "EndTime": None if status.startswith(("Mid", "Pre")) else ago(age - 30)}
        told = {"Description": description, "Cause": cause, "StatusCode": status, "StatusMessage": message}
        return self.record("Activities", **told, **times)

    def launch(self, age, state="InService", console=None, ready_after=None, ended=None, node=None, **member):
        """`ended` is (seconds after the launch, cause), and `node` has arguments for its Node."""
        name = f"i-{len(self.aws['Activities']):017x}"
        status = {"Pending:Wait": "MidLifecycleAction", "Pending": "PreInService"}.get(state, "Successful")
        self.activity(f"Launching a new EC2 instance: {name}", age, status)
        if ended:
            cause = f"an instance was taken out of service in response to {ended[1]}."
            self.activity(f"Terminating EC2 instance: {name}", age - ended[0], cause=cause)
        else:
            self.group["Instances"].append({"InstanceId": name, "LifecycleState": state, **member})
        if console:
            self.replies.append({"InstanceId": name, "Output": console, "Timestamp": ago(0)})
        if self._is_clustered and ready_after:
            times = {"created": ago(age - ready_after + 20), "since": ago(age - ready_after)}
            self.objects.append(m.node(f"node-{name}", name, **times | (node or {})))
            m.owned_by(self.pod(f"agent-{name}", name, "kube-system", requests={"cpu": "10m"}), "DaemonSet", "agent")
        return name

    def pod(self, name, instance=None, namespace="shop", **spec):
        pod = m.pod(name, namespace, instance and f"node-{instance}", **spec)
        pod["metadata"] |= {"creationTimestamp": ago(DAY), "uid": f"uid-{name}", "labels": {"app": name}}
        ready = [m.condition("Ready", bool(instance), lastTransitionTime=ago(DAY))]
        self.objects.append(pod | {"status": {"phase": "Running" if instance else "Pending", "conditions": ready}})
        return m.owned_by(self.objects[-1], "ReplicaSet", name)

    def claimed(self, volume="", **metadata):
        """Adds the claim shop/data, and gives a pod's volume of it."""
        claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": {"volumeName": volume}}
        self.objects.append(claim | {"metadata": m.metadata("data", "shop", **metadata)})
        return {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}

    def node_of(self, instance):
        return next(each for each in self.objects if each["metadata"]["name"] == f"node-{instance}")

    def event(self, about, reason, message, age=60, **more):
        meta = about["metadata"]
        involved = {"kind": about["kind"], "name": meta["name"]}
        own = m.metadata(f"event-{len(self.objects)}", meta.get("namespace", "default"))
        told = {"involvedObject": involved, "reason": reason, "message": message, "lastTimestamp": ago(age)}
        self.objects.append({"apiVersion": "v1", "kind": "Event", "metadata": own, **told, **more})
        return self

    def logs(self, text, age=60, level="W", origin="core.go"):
        self.log.append(f"{level}{NOW - timedelta(seconds=age):%m%d %H:%M:%S}.000000       1 {origin}:1] {text}")
        return self

    def hook(self, name="config", on="LAUNCHING", timeout=3600, default="ABANDON"):
        settings = {"LifecycleTransition": f"autoscaling:EC2_INSTANCE_{on}", "HeartbeatTimeout": timeout}
        return self.record("LifecycleHooks", LifecycleHookName=name, DefaultResult=default, **settings)

    def policy(self, name, state="ALARM", value=5.0, threshold=30, alarm=(), **policy):
        """With one alarm, which fires when cpu is low."""
        reason = f"Threshold Crossed: 1 datapoint [{value} (06/05/30 11:00:00)] was less than the threshold."
        watching = {"AlarmName": f"{name}-low", "StateValue": state, "StateReason": reason, "Threshold": threshold}
        watching |= {
            "ComparisonOperator": "LessThanThreshold",
            "StateUpdatedTimestamp": ago(600),
            "Namespace": "AWS/EC2",
        }
        self.aws["MetricAlarms"].append(watching | dict(alarm))
        return self.record("ScalingPolicies", PolicyName=name, Alarms=[{"AlarmName": f"{name}-low"}], **policy)

    def tracking(self, name="cpu", target=50, settings=(), **options):
        configuration = {"TargetValue": target, **dict(settings)}
        return self.policy(
            name, PolicyType="TargetTrackingScaling", TargetTrackingConfiguration=configuration, **options
        )

    def without(self, *keys):
        self.aws = {key: value for key, value in self.aws.items() if key not in keys}
        self.objects = [each for each in self.objects if each["kind"] not in keys]
        return self

    def world(self):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "autoscaler.log"
            log.write_text("\n".join(self.log))
            return world_of(
                [*({key: value} for key, value in self.aws.items()), *self.replies, *self.objects], logs=[log]
            )

    def ask(self, target="asg/workers"):
        return why(self.world(), parse_target([target], None))


class Pair(SavedGroup):
    """Two nodes of 4 cpus each. The first is the one asked about. The second stays, so it is room for the first."""

    def __init__(self, *flags, **group):
        super().__init__(2, flags=flags, **group)
        self.asked, self.other = self.serving
        self.node = self.node_of(self.asked)
        self.node_of(self.other)["metadata"]["annotations"] = {SCALE_DOWN_DISABLED: "true"}

    def here(self, name="web", cpu="100m", annotations=(), **spec):
        pod = self.pod(name, self.asked, requests={"cpu": cpu}, **spec)
        pod["metadata"]["annotations"] = dict(annotations)
        return pod

    def budget(self, name, allowed):
        spec = {"selector": {"matchLabels": {"app": "web"}}, "minAvailable": 1}
        budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": m.metadata(name, "shop")}
        self.objects.append(budget | {"spec": spec, "status": {"disruptionsAllowed": allowed}})

    def mark(self, key, age, effect="PreferNoSchedule"):
        self.node["spec"]["taints"].append({"key": key, "value": str(int(NOW.timestamp()) - age), "effect": effect})

    def why(self):
        return self.ask(f"node/node-{self.asked}")


def suspending(*processes):
    return {"SuspendedProcesses": [{"ProcessName": each, "SuspensionReason": "User suspended"} for each in processes]}
