from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from bot.changes.desk import Desk
from bot.changes.lifecycle import Lifecycle
from bot.commands.questions import why
from bot.errors import ChatDown
from bot.settings import Approvals
from bot.slack.messages import cards
from bot.store.records import State
from tests.lab.bot_process import APPROVER, ASKER


class Crash(BaseException):
    pass


class Office:
    """The desk and the worker's turn, with a clock of our own."""

    def __init__(self, cluster, store, target):
        self.cluster, self.store, self.target = cluster, store, target
        self.ahead, self.announced, self.is_slack_down = timedelta(), [], False
        self.posted = []  # the messages in the thread
        self.clusters = {"lab": cluster}
        self.configure()

    def configure(self, directory=None, **approvals):
        """As if the bot were restarted with these settings."""
        everyone = SimpleNamespace(members_of=lambda _: [], standing_of=lambda _: "")
        settings = Approvals(**{"approvers": [APPROVER]} | approvals)
        self.desk = Desk(settings, self.store, self.clusters, directory or everyone, self.clock)
        self.lifecycle = Lifecycle(self.desk, self._announce)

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

    def ended(self, plan):
        """Looks at it, a minute later each time, until it has an outcome or is watched for its effect."""
        for _ in range(20):
            if (plan := self.look(plan, minutes=1)).state is not State.APPROVED:
                break
        return plan

    def trail(self, plan):
        """The audit trail of its writes: an object's name and a state each."""
        entries = (each for each in self.store.audit("lab") if each.plan == plan.id)
        return [(each.subject.name, each.state) for each in entries if each.event.startswith("write")]

    def _announce(self, plan):
        if self.is_slack_down:
            raise ChatDown("service_unavailable")
        self.announced.append(plan.state)
        if message := cards.result(plan):
            self.posted.append(message)
