from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from bot.changes.desk import Desk
from bot.changes.lifecycle import Lifecycle
from bot.commands.questions import why
from bot.errors import ChatDown
from bot.settings import Approvals
from tests.lab.bot_process import APPROVER, ASKER


class Crash(BaseException):
    pass


class Office:
    """The desk and the worker's turn, with a clock of our own."""

    def __init__(self, cluster, store, target):
        self.cluster, self.store, self.target = cluster, store, target
        self.ahead, self.announced, self.is_slack_down = timedelta(), [], False
        self.clusters = {"lab": cluster}
        self.configure()
        self.lifecycle = Lifecycle(store, self.clusters, self._announce, self.clock)

    def configure(self, **approvals):
        everyone = SimpleNamespace(members_of=lambda _: [], standing_of=lambda _: "")
        self.desk = Desk(Approvals(approvers=[APPROVER], **approvals), self.store, self.clusters, everyone, self.clock)

    def clock(self):
        return datetime.now(UTC) + self.ahead

    def ask(self):
        return why(self.cluster.world(), self.target)

    def propose(self, kind="hpa.set-target", by=ASKER):
        report = self.ask()
        return self.desk.propose(next(fix.request for fix in report.fixes if fix.kind == kind), by, "C1", "1.0")

    def approved(self, kind="hpa.set-target"):
        return self.desk.decide(self.propose(kind).id, APPROVER, "2.0", approve=True)

    def undoing(self, plan):
        proposed = self.desk.propose(self.store.plan(plan.id).undoing, ASKER, "C1", "1.0")
        return self.desk.decide(proposed.id, APPROVER, "3.0", approve=True)

    def look(self, plan, **later):
        self.ahead += timedelta(**later)
        self.lifecycle.look_at(plan.id)
        return self.store.plan(plan.id)

    def _announce(self, plan):
        if self.is_slack_down:
            raise ChatDown("service_unavailable")
        self.announced.append(plan.state)
