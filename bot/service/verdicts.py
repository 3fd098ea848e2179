"""The verdicts of the last minute, which a scan of a large cluster may use again."""

import threading
from collections.abc import Iterable
from datetime import datetime, timedelta

from playbooks.model.kinds import Ref
from playbooks.model.report import Report

FRESH_FOR = timedelta(minutes=1)
FEWEST = 200  # a smaller cluster is judged anew in a moment


class RecentVerdicts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_cluster: dict[str, dict[Ref, tuple[datetime, Report]]] = {}

    def add(self, cluster: str, reports: Iterable[Report], judged_at: datetime) -> None:
        """Only reports for which everything could be read, by a channel that may read everything."""
        whole = {each.target: (judged_at, each) for each in reports if not any(e.is_failure for e in each.unread)}
        with self._lock:
            self._by_cluster[cluster] = self._fresh(cluster, judged_at) | whole

    def of(self, cluster: str, now: datetime) -> dict[Ref, tuple[datetime, Report]]:
        found = self._fresh(cluster, now)
        return found if len(found) >= FEWEST else {}

    def _fresh(self, cluster: str, now: datetime) -> dict[Ref, tuple[datetime, Report]]:
        return {ref: each for ref, each in self._by_cluster.get(cluster, {}).items() if now - each[0] < FRESH_FOR}
