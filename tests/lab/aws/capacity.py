"""Keeps a group at its desired capacity: launches, scale-in, replacements and zone rebalancing."""

from tests.lab.aws.errors import invalid
from tests.lab.aws.instance import Instance

SIZES = ("MinSize", "MaxSize", "DesiredCapacity")
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 60, 600
DIFFERENCE = "in response to a difference between desired and actual capacity"
PROTECTED = "Could not scale to desired capacity because all remaining instances are protected from scale-in."


class Capacity:
    def __init__(self, group):
        self.group, self.log = group, group.activities
        self._request = None  # the clause about who changed the desired capacity, until an activity has cited it
        self._failures, self._retry_at = 0, None
        self._has_reported_protection = self._is_replacing = False

    def start(self):
        desired = self.group.fields["DesiredCapacity"]
        self._note("created an AutoScalingGroup", 0, desired)
        self._launch(0, desired)
        for instance in self.group.members:
            instance.enter_service()

    def resize(self, changes, request=None):
        """A desired capacity that `changes` leaves out follows the new bounds."""
        fields = self.group.fields
        low, high, before = (
            changes.get("MinSize", fields["MinSize"]),
            changes.get("MaxSize", fields["MaxSize"]),
            fields["DesiredCapacity"],
        )
        desired = changes.get("DesiredCapacity", min(max(before, low), high))
        if low < 0:
            raise invalid(f"Min bound, {low}, must be greater than or equal to 0")
        if low > high:
            raise invalid(f"Max bound, {high}, must be greater than or equal to min bound, {low}")
        if not low <= desired <= high:
            raise invalid(
                f"Desired capacity:{desired} must be between the specified min size:{low} and max size:{high}"
            )
        fields.update(MinSize=low, MaxSize=high, DesiredCapacity=desired)
        if desired != before:
            update = f"update of AutoScalingGroup constraints to min: {low}, max: {high}, desired: {desired}"
            self._note(request or update, before, desired)

    def events(self):
        if self._retry_at:
            yield self._retry_at, lambda: setattr(self, "_retry_at", None)

    def reconcile(self):
        group, desired = self.group, self.group.fields["DesiredCapacity"]
        if not group.is_suspended("Terminate"):
            self._remove_unhealthy()
            self._scale_in(desired)
        actual = sum(each.counts for each in group.members)
        if actual == desired:
            self._request, self._is_replacing = None, False
        elif actual < desired and not self._retry_at and not group.is_suspended("Launch"):
            self._launch(actual, desired)
        if actual == desired:
            self._rebalance()

    def by_zone(self):
        counted = [each.zone for each in self.group.members if each.counts]
        return {zone: counted.count(zone) for zone in self.group.fields["AvailabilityZones"]}

    def emptiest_zone(self):
        counts = self.by_zone()
        return min(counts, key=counts.get)

    def _rebalance(self):
        """Only launches. Once that instance is in service, scale-in takes one from the fullest zone."""
        group, counts = self.group, self.by_zone()
        if group.is_suspended("AZRebalance") or group.is_suspended("Launch") or group.launch_error:
            return
        free = [each for each in group.members if each.state == "InService" and not each.is_protected]
        if any(counts[each.zone] - min(counts.values()) >= 2 for each in free):
            self._add(self.log.clause("an instance was launched to aid in balancing the group's zones"))

    def _add(self, *cause):
        instance = Instance(self.group, *cause)
        self.group.instances.append(instance)
        self.group.members.append(instance)

    def _fullest_zone_first(self, instances):
        counts, left = self.by_zone(), list(instances)
        while left:
            instance = max(left, key=lambda each: counts[each.zone])
            counts[instance.zone] -= 1
            left.remove(instance)
            yield instance

    def _note(self, request, before, after):
        self._request = self.log.clause(
            f"a user request {request} changing the desired capacity from {before} to {after}"
        )
        self._retry_at, self._has_reported_protection, self._is_replacing = None, False, False

    def _launch(self, actual, desired):
        group = self.group
        why = f"an instance was started {DIFFERENCE}, increasing the capacity from {actual} to {desired}"
        if self._is_replacing:
            why = "an instance was launched in response to an unhealthy instance needing to be replaced"
        cause = self._request, self.log.clause(why)
        self._request, self._is_replacing = None, False
        if group.launch_error:
            self.log.mark(self.log.begin("Launching a new EC2 instance", *cause), "Failed", group.launch_error)
            self._retry_at = group.clock.at + min(FIRST_RETRY_SECONDS * 2**self._failures, LONGEST_RETRY_SECONDS)
            self._failures += 1
            return
        self._failures = 0
        for _ in range(desired - actual):
            self._add(*cause)

    def _remove_unhealthy(self):
        if self.group.is_suspended("ReplaceUnhealthy"):
            return
        for each in self.group.members:
            if each.counts and not each.is_healthy and not each.forced_state:
                why = "an instance was taken out of service in response to an ELB system health check failure"
                each.terminate(self.log.clause(why))
                self._is_replacing = True

    def _scale_in(self, desired):
        picks_waiting = self.group.aws.scale_in_picks_waiting
        counted = [each for each in self.group.members if each.counts]
        serving = [each for each in counted if each.state == "InService"]
        waiting = [each for each in counted if each.state.startswith("Pending")] if picks_waiting is True else []
        excess = max(len(counted if picks_waiting else serving) - desired, 0)
        candidates = [*waiting, *self._fullest_zone_first(each for each in serving if not each.is_protected)]
        victims = [each for each in candidates if not each.forced_state][:excess]
        shrinking = f"shrinking the capacity from {len(counted)} to {len(counted) - len(victims)}"
        for each in victims:
            each.terminate(
                self._request,
                self.log.clause(f"an instance was taken out of service {DIFFERENCE}, {shrinking}"),
                *(self.log.clause(f"instance {victim.id} was selected for termination") for victim in victims),
            )
        is_blocked = len(victims) < excess and any(each.is_protected for each in serving)
        if is_blocked and not self._has_reported_protection:
            activity = self.log.begin(PROTECTED, self._request, self.log.clause("group reached equilibrium"))
            self.log.mark(activity, "Cancelled")
        self._has_reported_protection = is_blocked
