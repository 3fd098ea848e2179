"""An Auto Scaling group, and what a test can do to it behind the bot's back."""

import copy

from tests.lab.aws import defaults, hooks
from tests.lab.aws.activities import Activities
from tests.lab.aws.capacity import SIZES, Capacity
from tests.lab.aws.clock import settled
from tests.lab.aws.errors import invalid
from tests.lab.aws.names import arn
from tests.lab.aws.nodegroup import Nodegroup


class Group:
    def __init__(self, aws, name, instance_type, tags, fields):
        self.aws, self.clock, self.name, self.instance_type = aws, aws.clock, name, instance_type
        self.launch_template = defaults.launch_template(name, fields)
        self._fields = defaults.fields(name, self.launch_template, aws.now(), copy.deepcopy(fields))
        self.healthy_after, self.launch_error = 0, None
        self.console, self.deregistration_delay = defaults.clean_boot, 300
        self.policies, self.scheduled_actions, self.refreshes, self.warm_pool = [], [], [], []
        self.hooks, self.nodegroup = {}, None
        self.instances, self.members = [], []  # all that it ever launched, and those not yet terminated
        self.activities = Activities(self)
        self.capacity = Capacity(self)
        for key, value in tags.items():
            self.tag(key, value)
        self.capacity.start()

    @property
    @settled
    def fields(self):
        return self._fields

    @property
    @settled
    def launched(self):
        return [each.id for each in self.instances]

    @property
    def is_deleted(self):
        return self._fields.get("Status") == "Delete in progress"

    @property
    def is_gone(self):
        return self.is_deleted and not self.members

    @settled
    def states(self):
        return {each.id: each.state for each in self.members}

    @settled
    def add_hook(self, name, transition, timeout=3600, default="ABANDON", target=None):
        self.hooks[name] = hooks.revised(
            {"LifecycleHookName": name, "AutoScalingGroupName": self.name},
            {
                "LifecycleTransition": {"launch": hooks.LAUNCH, "terminate": hooks.TERMINATE}[transition],
                "HeartbeatTimeout": timeout,
                "DefaultResult": default,
                "NotificationTargetARN": target,
                "RoleARN": target and arn("iam", "role/lifecycle-hooks", region=""),
            },
        )

    @settled
    def set_desired(self, desired):
        self.capacity.resize({"DesiredCapacity": desired}, "explicitly set group desired capacity")

    @settled
    def answer(self, instance_id, hook, result):
        assert result in hooks.RESULTS
        self.member(instance_id).answer(hook, result)

    @settled
    def heartbeat(self, instance_id, hook):
        self.member(instance_id).action(hook).heard_at = self.clock.at

    @settled
    def protect(self, *instance_ids):
        for each in instance_ids:
            self.member(each).is_protected = True

    @settled
    def suspend(self, *processes):
        reason = f"User suspended at {self.aws.now():%Y-%m-%dT%H:%M:%SZ}"
        self._fields["SuspendedProcesses"] += [
            {"ProcessName": each, "SuspensionReason": reason} for each in processes if not self.is_suspended(each)
        ]

    @settled
    def standby(self, instance_id):
        """Lowers the desired capacity with it, unless the minimum forbids that."""
        instance, before = self.member(instance_id), self._fields["DesiredCapacity"]
        words = f"instance {instance_id} was moved to standby in response to a user request"
        if before > self._fields["MinSize"]:
            self._fields["DesiredCapacity"] -= 1
            words += f", shrinking the capacity from {before} to {before - 1}"
        instance.enter_standby(self.activities.clause(words))

    @settled
    def force_state(self, instance_id, state):
        self.member(instance_id).forced_state = state

    @settled
    def tag(self, key, value, propagate=True):
        tag = {"ResourceId": self.name, "ResourceType": "auto-scaling-group", "Key": key, "Value": value}
        others = [each for each in self._fields["Tags"] if each["Key"] != key]
        self._fields["Tags"] = [*others, tag | {"PropagateAtLaunch": propagate}]

    @settled
    def manage_with_eks(self, cluster, nodegroup, labels=None, taints=None):
        self.nodegroup = Nodegroup(self, cluster, nodegroup, labels or {}, taints or [])

    @settled
    def delete(self):
        self.capacity.resize(dict.fromkeys(SIZES, 0))
        self._fields["Status"] = "Delete in progress"

    def member(self, instance_id):
        for each in self.members:
            if each.id == instance_id:
                return each
        raise invalid(f"The instance {instance_id} is not part of Auto Scaling group {self.name}.")

    def is_suspended(self, process):
        return any(each["ProcessName"] == process for each in self._fields["SuspendedProcesses"])

    def reconcile(self):
        self.capacity.reconcile()

    def events(self):
        """Everything that is scheduled to happen, as (moment, function)."""
        for source in filter(None, [*self.members, self.capacity, self.nodegroup]):
            yield from source.events()
