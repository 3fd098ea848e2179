"""Lifting the cordons of a drain that failed or stalled. Each uncordon is a journalled step."""

from datetime import timedelta
from threading import Event

from bot.changes import policy
from bot.changes.desk import Desk
from bot.changes.execution import Execution
from bot.errors import StoreDown, Unreachable
from bot.sources.cluster import writer
from bot.store.records import JournalEntry, StepState
from playbooks.model.steps import Patch

PATIENCE = timedelta(minutes=10)  # the outage that stalled the drain may last a while


def fall_back(desk: Desk, execution: Execution, stopping: Event) -> str | None:
    """What became of each node. None: look again. One node's trouble doesn't hold up the others."""
    due = execution.plan.fallback_due
    for index in due:
        if execution.plan.entries[index].state is StepState.PENDING and not stopping.is_set():
            _take(desk, execution, index)
        if execution.plan.entries[index].state is StepState.SENT:
            execution.settle(index)
    results = {execution.plan.all_steps[index].ref.name: execution.plan.entries[index] for index in due}
    if not execution.plan.is_running:
        return None  # another replica ended it while this one was held up
    if any(entry.state in (StepState.PENDING, StepState.SENT) for entry in results.values()):
        return None
    return " ".join(_told(name, entry) for name, entry in results.items())


def _take(desk: Desk, execution: Execution, index: int) -> None:
    entry, now = execution.plan.entries[index], desk.clock()
    if entry.held_since and now >= entry.held_since + PATIENCE:
        execution.record(index, JournalEntry(StepState.NOT_APPLIED, now, entry.detail, is_certain=True))
        return
    if entry.not_before and now < entry.not_before:
        return
    try:
        uncordon = _own_uncordon(execution, index)
        if isinstance(uncordon, str):
            execution.skip(index, uncordon)
        # The cap isn't checked, since an uncordon removes nothing.
        elif lapse := policy.lapse_of_approval(desk.approvals, execution.plan, desk.directory):
            reason = f"the present settings don't allow the uncordon. {lapse}"
            execution.record(index, JournalEntry(StepState.NOT_APPLIED, now, reason, is_certain=True))
        else:
            execution.send(index, now, uncordon)
    except StoreDown:
        raise
    except Unreachable as error:
        execution.put_off(index, str(error))


def _own_uncordon(execution: Execution, index: int) -> Patch | str:
    """The patch that lifts this plan's own cordon, or why the node has none."""
    plan = execution.plan
    step = plan.fix.fallback[index - len(plan.journal)]
    uncordon = writer.while_ours(execution.cluster.api, step)
    # Every plan writes under the same field manager, so only the audit trail tells their cordons apart.
    is_drained_again = any(each.kind == plan.fix.kind for each in execution.store.later_writes(plan, step.ref))
    if isinstance(uncordon, Patch) and is_drained_again:
        return "a later drain has cordoned it"
    return uncordon


def _told(node: str, entry: JournalEntry) -> str:
    reason = entry.detail.removesuffix(".")
    if entry.state is StepState.APPLIED:
        return f"{node} is uncordoned."
    if entry.state is StepState.SKIPPED:
        return f"No uncordon was sent to {node}: {reason}."
    return f"{node} may still be cordoned ({reason}): check it by hand."
