"""A group's scaling activities, in AWS's words."""

import json
from datetime import UTC, datetime

from tests.lab.aws.names import SUBNET, ZONE, new_uuid

PROGRESS = {
    "PreInService": 30,
    "MidLifecycleAction": 40,
    "InProgress": 50,
    "WaitingForELBConnectionDraining": 50,
    "MidTerminatingLifecycleAction": 60,
}


class Activities:
    def __init__(self, group):
        self.group, self.clock, self.records = group, group.clock, []

    def clause(self, words):
        """One sentence of a Cause."""
        return f"At {datetime.fromtimestamp(self.clock.at, UTC):%Y-%m-%dT%H:%M:%SZ} {words}."

    def begin(self, description, *clauses, zone=ZONE):
        activity = {
            "ActivityId": new_uuid(),
            "AutoScalingGroupName": self.group.name,
            "AutoScalingGroupARN": self.group.fields["AutoScalingGroupARN"],
            "Description": description,
            "Cause": "  ".join(filter(None, clauses)),
            "StartTime": self.clock.at,
            "Details": json.dumps({"Subnet ID": SUBNET, "Availability Zone": zone}, separators=(",", ":")),
        }
        self.records.append(activity)
        self.mark(activity, "InProgress")
        return activity

    def mark(self, activity, status, message=None):
        if "EndTime" in activity:
            return
        activity.update(StatusCode=status, Progress=PROGRESS.get(status, 100))
        if status not in PROGRESS:
            activity["EndTime"] = self.clock.at
        if message:
            activity["StatusMessage"] = message
            activity["Description"] += f".  Status Reason: {message}"
