"""A cluster that can't be opened, so that a question about AWS is still answered."""

from dataclasses import dataclass
from typing import Any

from playbooks.model.kinds import Kind
from playbooks.model.unread import Gap, Unread


@dataclass(frozen=True)
class AbsentSource:
    reason: str
    gap: Gap
    is_partial = False

    def list(self, kind: Kind, *_: Any, **__: Any) -> Unread:
        return Unread(kind.resource, self.reason, self.gap)

    def _nothing(self, *_: Any, **__: Any) -> Unread:
        return Unread("the cluster", self.reason, self.gap)

    workload = events = metric_values = pods_on = autoscaler_log = _nothing
