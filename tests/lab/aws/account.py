"""What a test holds: the account's groups, its clock, its switches and the record of calls."""

from datetime import UTC, datetime

from tests.lab.aws.clock import Clock, settled
from tests.lab.aws.errors import AwsError, invalid
from tests.lab.aws.faults import Faults
from tests.lab.aws.group import Group
from tests.lab.aws.names import REGION
from tests.lab.aws.server import Server


class Aws:
    def __init__(self):
        # AWS documents none of these four, so every outcome can be played.
        self.terminate_while_waiting = "at-once"  # or "after-hook", "refused"
        self.scale_in_picks_waiting = False  # or True, "healthy-first"
        self.grace_change_reaches_running = False
        self.eks_reverts_edits = False

        self.page_size, self.role_seconds = None, 3600
        self.eks_clusters = {}  # name: what DescribeCluster says
        self.alarms, self.calls, self.access_keys = [], [], []
        self.groups = []  # deleted ones too, as EC2 still shows their instances
        self.clock, self.faults = Clock(self.groups), Faults()

    def __enter__(self):
        self._server = Server(self)
        self.url = self._server.url
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ACCESS_KEY_ID": "lab",
            "AWS_SECRET_ACCESS_KEY": "lab",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        return self

    def __exit__(self, *_):
        self._server.stop()
        # Otherwise a mistake in a test's data or callback would pass for an AWS outage.
        if self._server.crashes:
            raise self._server.crashes[0]

    @settled
    def now(self):
        return datetime.fromtimestamp(self.clock.at, UTC)

    @settled
    def advance(self, seconds):
        self.clock.shift(seconds)

    @settled
    def rewind(self, seconds):
        assert not self.groups, "what has been played can't be unplayed: rewind before adding groups"
        self.clock.shift(-seconds)

    @settled
    def add_group(self, name, minimum=0, maximum=10, desired=0, tags=None, instance_type="m6i.large", **fields):
        assert all(each.name != name for each in self.live_groups()), f"{name} exists"
        sizes = {"MinSize": minimum, "MaxSize": maximum, "DesiredCapacity": desired}
        self.groups.append(Group(self, name, instance_type, tags or {}, sizes | fields))
        return self.groups[-1]

    @settled
    def live_groups(self):
        return [each for each in self.groups if not each.is_gone]

    def group(self, name):
        for each in self.live_groups():
            if each.name == name:
                return each
        raise invalid(f"AutoScalingGroup name not found - AutoScalingGroup '{name}' not found")

    @property
    @settled
    def writes(self):
        return [call for call in self.calls if not call[0].startswith(("Describe", "Get", "AssumeRole"))]

    @settled
    def deny(self, *actions):
        self.faults.denied.update(actions)

    @settled
    def allow_only(self, actions):
        self.faults.allowed = set(actions)

    @settled
    def throttle(self, operation, times):
        self.faults.throttles[operation] += times

    @settled
    def fail(self, operation, code, message, status=400, times=1):
        self.faults.failures[operation] += [AwsError(code, message, status) for _ in range(times)]

    @settled
    def lose_reply(self, operation):
        self.faults.lost_replies[operation] += 1

    @settled
    def after(self, operation, callback):
        self.faults.callbacks[operation].append(callback)
