"""One instance's way through the lifecycle states."""

from functools import partial

from tests.lab.aws import hooks
from tests.lab.aws.names import new_id

BOOT_SECONDS, STEP_SECONDS, SHUTDOWN_SECONDS = 30, 5, 20


class Instance:
    def __init__(self, group, *cause):
        self.group, self.clock, self.log = group, group.clock, group.activities
        self.id, self.type = new_id("i"), group.instance_type
        self.zone = group.capacity.emptiest_zone()
        self.number = sum(len(each.instances) for each in group.aws.groups) + len(group.instances)
        self.tags = {each["Key"]: each["Value"] for each in group.fields["Tags"] if each.get("PropagateAtLaunch")}
        self.is_protected, self.is_healthy = group.fields["NewInstancesProtectedFromScaleIn"], True
        self.launched_at, self.in_service_at, self.grace = self.clock.at, None, None
        self.terminated_at = self.last_console = self.forced_state = None
        self.removal = None  # the activity of its termination, from the moment that is accepted
        self.activity = self.log.begin(f"Launching a new EC2 instance: {self.id}", *cause, zone=self.zone)
        self._enter("Pending", "PreInService", BOOT_SECONDS, self._booted)

    @property
    def state(self):
        return self.forced_state or self.phase

    @property
    def counts(self):
        """Whether it is part of the capacity that the group compares with the desired one."""
        return not self.removal and self.phase != "Standby"

    def console(self):
        return self.last_console if self.terminated_at else self.group.console(self.clock.at - self.launched_at)

    def events(self):
        if self.forced_state:
            return
        if self._next:
            yield self._next
        for name, action in self.actions.items():
            yield action.deadline, partial(self.answer, name, action.hook["DefaultResult"], timed_out=True)
        if moment := self._fails_health_check_at():
            yield moment, partial(setattr, self, "is_healthy", False)

    def action(self, hook):
        if hook not in self.actions:
            raise hooks.nothing_open(self.id)
        return self.actions[hook]

    def answer(self, hook, result, timed_out=False):
        action = self.action(hook)
        del self.actions[hook]
        abandoned = action.abandoned(timed_out) if result == "ABANDON" else None
        if abandoned or not self.actions:
            (self._launch_hooks_ended if self.phase == "Pending:Wait" else self._termination_hooks_ended)(abandoned)

    def enter_service(self):
        self.in_service_at, self.grace = self.clock.at, self.group.fields["HealthCheckGracePeriod"]
        self._enter("InService", "Successful")

    def enter_standby(self, cause):
        self.activity = self.log.begin(f"Moving EC2 instance to Standby: {self.id}", cause)
        self._enter("Standby", "Successful")

    def terminate(self, *cause, after_hook=False):
        self.removal = self.log.begin(f"Terminating EC2 instance: {self.id}", *cause, zone=self.zone)
        if not after_hook:
            self._leave()
        return self.removal

    def _enter(self, phase, status, seconds=None, then=None):
        self.phase, self.actions = phase, {}
        self._next = (self.clock.at + seconds, then) if then else None
        self.log.mark(self.activity, status)

    def _waits(self, transition, phase, status):
        waiting_for = [hook for hook in self.group.hooks.values() if hook["LifecycleTransition"] == transition]
        if waiting_for:
            self._enter(phase, status)
            self.actions = {hook["LifecycleHookName"]: hooks.Action(hook, self.clock.at) for hook in waiting_for}
        return bool(waiting_for)

    def _booted(self):
        if not self._waits(hooks.LAUNCH, "Pending:Wait", "MidLifecycleAction"):
            self.enter_service()

    def _launch_hooks_ended(self, abandoned):
        if abandoned:
            self.log.mark(self.activity, "Cancelled", abandoned)
        if self.removal:
            self._leave()
        elif abandoned:
            self.terminate(self.log.clause("an instance was taken out of service in response to a launch failure"))
        else:
            self._enter("Pending:Proceed", "PreInService", STEP_SECONDS, self.enter_service)

    def _leave(self):
        self.log.mark(self.activity, "Cancelled")  # a launch that had not finished
        self.activity = self.removal
        if self.phase == "InService" and self.group.fields["TargetGroupARNs"]:
            status, seconds = "WaitingForELBConnectionDraining", self.group.deregistration_delay
        else:
            status, seconds = "InProgress", STEP_SECONDS
        self._enter("Terminating", status, seconds, self._drained)

    def _drained(self):
        if not self._waits(hooks.TERMINATE, "Terminating:Wait", "MidTerminatingLifecycleAction"):
            self._enter("Terminating", "InProgress", SHUTDOWN_SECONDS, self._shut_down)

    def _termination_hooks_ended(self, abandoned):
        triggers = self.group.fields.get("InstanceLifecyclePolicy", {}).get("RetentionTriggers", {})
        if abandoned and triggers.get("TerminateHookAbandon") == "retain":
            self.log.mark(self.activity, "Cancelled", abandoned)
            self._enter("Terminating:Retained", "Cancelled")
        else:
            self._enter("Terminating:Proceed", "InProgress", SHUTDOWN_SECONDS, self._shut_down)

    def _shut_down(self):
        self.last_console, self.terminated_at = self.console(), self.clock.at
        self._enter("Terminated", "Successful")
        self.group.members.remove(self)

    def _fails_health_check_at(self):
        group = self.group
        is_checked = "ELB" in group.fields["HealthCheckType"] and not group.is_suspended("HealthCheck")
        if not (is_checked and self.phase == "InService" and self.is_healthy):
            return None
        grace = group.fields["HealthCheckGracePeriod"] if group.aws.grace_change_reaches_running else self.grace
        checked_at = max(self.in_service_at + grace, self.clock.at)
        passes = group.healthy_after is not None and self.launched_at + group.healthy_after <= checked_at
        return None if passes else checked_at
