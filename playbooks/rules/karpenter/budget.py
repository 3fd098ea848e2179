import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError

from playbooks import wording
from playbooks.model import Node, or_empty
from playbooks.model.karpenter import POOL_LABEL, Budget, NodePool
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.autoscaler.flags import seconds_in
from playbooks.views.node.view import NodeView

LONGEST_REMOVAL = timedelta(hours=1)
LOOK_AHEAD = timedelta(days=8)
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@rule("karpenter.budget", applies_to=scopes.UNDER_KARPENTER, rank=Rank.REMOVAL_BLOCKER + 1)
def budget(view: NodeView) -> Iterator[Found]:
    """The NodePool's tightest active budget is 0, or is used up by unready and leaving nodes. That is a wait if its
    schedule ends within 8 days.
    """
    pool, now = view.pool, view.world.now
    if not isinstance(pool, NodePool):
        return
    reason = "Underutilized" if view.work else "Empty"
    nodes = [each for each in or_empty(view.world.nodes()) if each.metadata.labels.get(POOL_LABEL) == pool.name]
    counted = [each for each in nodes if each.metadata.labels.get("karpenter.sh/initialized") == "true"]
    using = [each for each in counted if not each.is_ready or NodeView(view.world, each).is_leaving]
    relevant = (each for each in pool.spec.disruption.budgets if not each.reasons or reason in each.reasons)
    spent = [each for each in relevant if _allowance(each, len(counted) or 1) <= len(using)]
    active = [each for each in spent if _window_end(each, now) != now]
    if not active:
        return
    tightest, ends_at = min(active, key=lambda each: _allowance(each, len(counted) or 1)), _free_at(spent, now)
    facts = {
        "pool": pool.name,
        "nodes": str(tightest.nodes),
        "reason": reason,
        "schedule": f"{tightest.schedule} for {tightest.duration}" if tightest.schedule else None,
        "using": [each.name for each in using] if _allowance(tightest, len(counted) or 1) else [],
    }
    is_passing = bool(facts["using"]) and all(_is_going(view, each) for each in using)
    ref, role = view.world.ref(pool), Role.WAITS if ends_at or is_passing else Role.HOLDS
    commands = [wording.kubectl("edit", ref)] if role is Role.HOLDS and not facts["using"] else []
    yield Found(role, facts, subject=ref, commands=commands, ends_at=ends_at)


def _is_going(view: NodeView, node: Node) -> bool:
    since = NodeView(view.world, node).leaving_since
    return view.world.now - since <= LONGEST_REMOVAL if since else node.is_ready


def last_window_end(view: NodeView) -> datetime | None:
    """Of the pool's budgets of 0, when the latest scheduled one stopped applying."""
    budgets = view.pool.spec.disruption.budgets if isinstance(view.pool, NodePool) else ()
    ends = (_latest_window_end(each, view.world.now) for each in budgets if each.schedule and not _allowance(each, 1))
    return max(filter(None, ends), default=None)


def _allowance(budget: Budget, nodes: int) -> int:
    written = str(budget.nodes)
    number = int(written.removesuffix("%")) if written.removesuffix("%").isdecimal() else 0
    return math.ceil(nodes * number / 100) if written.endswith("%") else number


def _window_end(budget: Budget, time: datetime) -> datetime | None:
    """`time` itself where the budget isn't active then, and None where it always is. Schedules are in UTC."""
    end = _latest_window_end(budget, time) if budget.schedule else None
    return max(time, end) if end else None


def _latest_window_end(budget: Budget, time: datetime) -> datetime | None:
    length = timedelta(seconds=seconds_in(budget.duration, 0))
    try:
        schedule = _SHORTHANDS.get(budget.schedule, budget.schedule)
        began = next(CronSim(schedule, time.astimezone(UTC) + timedelta(seconds=1), reverse=True))
    except (CronSimError, StopIteration):
        return None  # Karpenter too takes that for a budget of 0
    return began + length


def _free_at(budgets: list[Budget], now: datetime) -> datetime | None:
    """One window may open as another closes."""
    time = now
    while time < now + LOOK_AHEAD:
        ends = [_window_end(each, time) for each in budgets]
        latest = max(filter(None, ends), default=None)
        if latest is None or None in ends or latest == time:
            return time if latest == time and None not in ends else None
        time = latest
    return None
