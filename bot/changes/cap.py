"""The limit on how much approved fixes may remove within a time window."""

from datetime import datetime

from bot.errors import BadInput
from bot.settings import RemovalCap
from bot.store.records import Plan, State, StepState
from bot.store.store import Store
from playbooks import wording

_UNWRITTEN = (StepState.PENDING, StepState.SKIPPED, StepState.NOT_APPLIED)


def check_cap(cap: RemovalCap, store: Store, plan: Plan, now: datetime) -> None:
    if not cap.is_set:
        return
    if plan.removes is None:
        raise BadInput("That card is older than the removal cap, so nothing was done. Propose the fix again.")
    limits = {"instance": (cap.instances, plan.removes.instances), "pod": (cap.pods, plan.removes.pods)}
    if not any(limit is not None and count for limit, count in limits.values()):
        return
    entries = store.audit(plan.fix.request.target.cluster, since=now - cap.per)
    approved = (store.plan(each.plan) for each in entries if each.event in ("approved", "break-glass"))
    earlier = [each.removes for each in approved if each and each.removes and _counts(each)]
    used = {"instance": sum(each.instances for each in earlier), "pod": sum(each.pods for each in earlier)}
    for noun, (limit, count) in limits.items():
        if limit is not None and count and used[noun] + count > limit:
            raise BadInput(
                f"This may remove {wording.plural(count, noun)}. The cap is {limit} in "
                f"{wording.span(cap.per.total_seconds())}, of which {used[noun]} are used, so nothing was done."
            )


def _counts(plan: Plan) -> bool:
    return plan.state is State.APPROVED or any(entry.state not in _UNWRITTEN for entry in plan.journal)
