"""A group's activities and instance refreshes. AWS's wording is no contract, so it is matched loosely."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import field

from playbooks.model.aws.record import GroupRecord, Part
from playbooks.model.meta import Time
from playbooks.model.secrets import redact

INSTANCE_ID = re.compile(r"\bi-[0-9a-f]{8,17}\b")


class Activity(GroupRecord, kw_only=True):
    activity_id: str = ""
    description: str = ""
    cause: str = ""
    start_time: Time
    end_time: Time | None = None
    status_code: str = ""
    status_message: str = ""

    def __post_init__(self) -> None:
        self.description, self.cause = redact(self.description), redact(self.cause)
        self.status_message = redact(self.status_message)

    @property
    def instance_id(self) -> str:
        """A failed launch may name none, or only those of others in its reason."""
        found = INSTANCE_ID.search(self.description.partition("Status Reason")[0])
        return found[0] if found else ""

    @property
    def is_launch(self) -> bool:
        return self.description.lower().startswith("launching") and "into warm pool" not in self.description.lower()

    @property
    def is_termination(self) -> bool:
        return self.description.lower().startswith("terminating")

    @property
    def has_failed(self) -> bool:
        return self.status_code in ("Failed", "Cancelled")

    @property
    def is_successful(self) -> bool:
        return self.status_code == "Successful"

    @property
    def is_warming_up(self) -> bool:
        """The instance is in service, and its activity stays open until the warm-up is over."""
        return self.status_code == "WaitingForInstanceWarmup"

    @property
    def is_in_background(self) -> bool:
        """AWS also launches for its own reasons, in a group that has its full size."""
        causes = ("aid in balancing", "rebalance recommendation", "rebalancing", "maximum instance lifetime")
        return self.is_launch and any(each in self.cause.lower() for each in causes)

    @property
    def resize(self) -> tuple[int, int] | None:
        """The desired capacity before and after, where a request from outside changed it."""
        found = re.search(r"a user request [^.]*desired capacity from (\d{1,9}) to (\d{1,9})", self.cause)
        found = found or re.search(
            r"response to a user request, shrinking the capacity from (\d{1,9}) to (\d{1,9})", self.cause
        )
        return (int(found[1]), int(found[2])) if found else None

    @property
    def is_open(self) -> bool:
        return not self.has_failed and not self.is_successful

    @property
    def timed_out_on_hook(self) -> bool:
        return self.has_failed and self.says("Heartbeat Timeout")

    @property
    def error(self) -> str:
        return self.status_message or self.description.partition("Status Reason:")[2].strip()

    @property
    def requested_at(self) -> datetime:
        """The first clause of the cause tells when the desired capacity changed."""
        with suppress(ValueError):
            if found := re.match(r"At (\d{4}-\S+Z) ", self.cause):
                return min(self.start_time, datetime.fromisoformat(found[1]))
        return self.start_time

    def in_service_at(self, warmup_seconds: int) -> datetime | None:
        """A launch that waited for the warm-up ends only after it. While it waits, its start is the best guess."""
        if self.is_warming_up:
            return self.start_time
        if not self.is_successful or self.end_time is None:
            return None
        warmup = timedelta(seconds=warmup_seconds)
        return self.end_time - warmup if self.end_time - self.start_time >= warmup else self.end_time

    def says(self, *fragments: str) -> bool:
        text = f"{self.description} {self.cause} {self.status_message}".lower()
        return any(fragment.lower() in text for fragment in fragments)


class RefreshPreferences(Part):
    instance_warmup: int | None = None


class Refresh(GroupRecord, kw_only=True):
    instance_refresh_id: str = ""
    status: str = ""
    status_reason: str = ""
    start_time: Time | None = None
    percentage_complete: int = 0
    instances_to_update: int = 0
    preferences: RefreshPreferences = field(default_factory=RefreshPreferences)

    def __post_init__(self) -> None:
        self.status_reason = redact(self.status_reason)

    @property
    def is_live(self) -> bool:
        return self.status in ("Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress")
