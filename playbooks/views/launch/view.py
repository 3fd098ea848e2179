"""A group's latest launches, sorted by how they fared. A failure followed by a healthy launch is history."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import takewhile

from playbooks.model import LAUNCH_WAIT, cached_property
from playbooks.views.autoscaler.view import DEFAULT_PROVISION_SECONDS
from playbooks.views.group.view import GroupView
from playbooks.views.launch.attempts import Attempt, attempts_of

# A health check needs a few failures after the grace period before AWS acts on it.
KILL_LAG_SECONDS = 600
SURVIVAL_SECONDS = 180
LONGEST_BACKOFF = timedelta(minutes=30)
_HEALTH = ("health check", "health-check", "status check", "terminated or stopped")
_ENDED_FROM_OUTSIDE = ("terminated or stopped", "interruption notice", "rebalance recommendation")


class LaunchView:
    def __init__(self, view: GroupView, only: str = "") -> None:
        self.view, self.only = view, only
        self.attempts = attempts_of(view)

    @property
    def provision_seconds(self) -> int:
        """Without an autoscaler, its default is still as long as anyone would wait."""
        return self.view.autoscaler.provision_seconds if self.view.autoscaler else DEFAULT_PROVISION_SECONDS

    @cached_property
    def sees_nodes(self) -> bool:
        return self.view.cluster.is_kubernetes and not self.view.cluster.why_nodes_are_unknown

    @cached_property
    def present(self) -> list[Attempt]:
        """Without those that wait on a hook in a group that no longer wants them."""
        is_shrinking = self.view.group.surplus > 0 and not self.only
        return [
            each
            for each in self.attempts
            if each.is_present
            and self.only in ("", each.instance_id)
            and not (is_shrinking and each.member and each.member.lifecycle_state == LAUNCH_WAIT)
        ]

    @cached_property
    def unjoined(self) -> list[Attempt]:
        return [each for each in self.present if self.sees_nodes and not each.node and self._is_surely_unjoined(each)]

    @cached_property
    def lost(self) -> list[Attempt]:
        """Those that ended young since the last healthy launch, newest first. A new instance may share their fate."""
        asked = next((each for each in self.attempts if each.instance_id == self.only), None)
        if asked and (not asked.is_present or self._is_healthy(asked)):
            return [asked] if self._ended_young(asked) else []
        since_healthy = list(takewhile(lambda each: not self._is_healthy(each), self.attempts))
        ended = [each for each in since_healthy if self._ended_young(each)]
        if not ended or not ended[0].is_recent:
            return []
        # One that has lived clearly longer than those that were killed has passed its check.
        longest = max(each.age or 0 for each in ended) + SURVIVAL_SECONDS
        newer = since_healthy[: since_healthy.index(ended[0])]
        has_survivor = any(each.is_present and (each.age or 0) > longest for each in newer)
        return [] if has_survivor and all(map(self._was_killed, ended)) else ended

    @property
    def killed(self) -> list[Attempt]:
        """By the group's own health check."""
        return [each for each in self.lost if self._was_killed(each)]

    @property
    def taken(self) -> list[Attempt]:
        """Reclaimed by EC2, or stopped or terminated from outside the group."""
        return [each for each in self.lost if self._was_taken(each)]

    @property
    def given_up(self) -> list[Attempt]:
        """Removed by the autoscaler, since they never registered."""
        return [each for each in self.lost if not self._was_killed(each) and self._was_given_up(each)]

    @cached_property
    def timed_out_at(self) -> datetime | None:
        """When the autoscaler last said that a scale-up of this group took too long."""
        autoscaler, name = self.view.autoscaler, self.view.group.name
        if autoscaler is None:
            return None
        said = [*autoscaler.said("failed to register within", name), *autoscaler.said("Scale-up timed out", name)]
        standing = autoscaler.status.of(name) if autoscaler.status else None
        is_timeout = standing is not None and standing.scale_up.backoff_info.error_code == "timeout"
        noted = standing.scale_up.last_transition_time if standing and is_timeout else None
        return max((time for time, _ in said), default=noted)

    @cached_property
    def backoff(self) -> tuple[datetime, bool] | None:
        """When the autoscaler tries this group again, and whether that is exact or only the latest possible."""
        autoscaler, name, now = self.view.autoscaler, self.view.group.name, self.view.world.now
        if autoscaler is None:
            return None
        standing = autoscaler.status.of(name) if autoscaler.status else None
        began = standing.scale_up.last_transition_time if standing and standing.scale_up.status == "Backoff" else None
        for logged, line in autoscaler.said("Disabling scale-up for node group", name)[-1:]:
            until = re.search(r"until (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\S* ([+-]\d{4})", line)
            if until and (began is None or logged >= began - timedelta(minutes=1)):
                with suppress(ValueError):
                    end = datetime.fromisoformat(until[1] + until[2])
                    return (end, True) if end > now else None
        return (began + LONGEST_BACKOFF, False) if began and began + LONGEST_BACKOFF > now else None

    def _was_given_up(self, attempt: Attempt) -> bool:
        """Without the autoscaler's word, only the console tells this from a node that was scaled down."""
        autoscaler, removal = self.view.autoscaler, attempt.removal
        if autoscaler and autoscaler.said("unregistered node", attempt.instance_id):
            return True
        if not self.view.cluster.is_kubernetes or removal is None or not removal.says("a user request"):
            return False
        is_late = (attempt.age or 0) >= self.provision_seconds
        return attempt.log is not None and (bool(attempt.log.error) or (is_late and attempt.log.finished_at is None))

    def _is_healthy(self, attempt: Attempt) -> bool:
        if attempt.is_up and (self.view.group.health_check_type == "EC2" or self._outlived_grace(attempt)):
            return True
        if attempt.is_present:
            return not self.sees_nodes and self._outlived_grace(attempt)
        if attempt.in_service_at is None or not self._ended_young(attempt):
            return attempt.in_service_at is not None
        is_let_go = attempt.is_recent and not self._was_killed(attempt) and not self._was_given_up(attempt)
        return is_let_go and attempt.log is not None and attempt.log.finished_at is not None

    def _outlived_grace(self, attempt: Attempt) -> bool:
        since, until = attempt.in_service_at, attempt.ended_at or self.view.world.now
        allowed = self.view.group.health_check_grace_period + KILL_LAG_SECONDS
        return since is not None and (until - since).total_seconds() > allowed

    def _was_killed(self, attempt: Attempt) -> bool:
        is_unhealthy = attempt.removal is not None and attempt.removal.says(*_HEALTH)
        return is_unhealthy and not self._was_taken(attempt) and not self._outlived_grace(attempt)

    def _was_taken(self, attempt: Attempt) -> bool:
        """AWS calls it a health check when it finds an instance gone. A boot that failed may have ended it itself."""
        is_gone = attempt.removal is not None and attempt.removal.says(*_ENDED_FROM_OUTSIDE)
        return is_gone and not (attempt.log and attempt.log.error)

    def _ended_young(self, attempt: Attempt) -> bool:
        if attempt.is_present or attempt.ended_at is None:
            return False
        is_early = (attempt.age or 0) <= self.provision_seconds + KILL_LAG_SECONDS
        return attempt.in_service_at is None or self._was_killed(attempt) or is_early

    def _is_surely_unjoined(self, attempt: Attempt) -> bool:
        """Saved files may hold only some of the nodes."""
        if not self.view.world.is_partial:
            return True
        status = self.view.autoscaler.status if self.view.autoscaler else None
        standing = status.of(self.view.group.name) if status else None
        counts = standing.health.node_counts if standing else None
        if counts and counts.registered.total >= sum(each.is_present for each in self.attempts):
            return False
        is_told = counts is not None and counts.unregistered + counts.long_unregistered > 0
        is_told = is_told or (attempt.log is not None and bool(attempt.log.error))
        return is_told or (attempt.age is not None and attempt.age <= 24 * 3600)
