"""The limit on how much approved fixes may remove within a time window."""

from datetime import datetime
from itertools import takewhile

from bot.errors import BadInput
from bot.settings import RemovalCap
from bot.store.records import Plan, State
from bot.store.store import Store
from playbooks import wording


def check_cap(cap: RemovalCap, store: Store, plan: Plan, now: datetime) -> None:
    if objection := over_cap(cap, store, plan, now):
        raise BadInput(f"{objection}, so nothing was done.")


def over_cap(cap: RemovalCap, store: Store, plan: Plan, approved_at: datetime) -> str:
    """Why the plan doesn't fit beside the approvals that came before its own, if it doesn't."""
    if not cap.is_set:
        return ""
    if plan.removes is None:
        return "That card is older than the removal cap and must be proposed again"
    limits = {"instance": (cap.instances, plan.removes.instances), "pod": (cap.pods, plan.removes.pods)}
    if not any(limit is not None and count for limit, count in limits.values()):
        return ""
    entries = store.audit(plan.fix.request.target.cluster, since=approved_at - cap.per)
    approved = (each.plan for each in entries if each.event in ("approved", "break-glass"))
    plans = map(store.plan, takewhile(lambda each: each != plan.id, approved))
    earlier = [each.removes for each in plans if each and each.removes and _counts(each)]
    used = {"instance": sum(each.instances for each in earlier), "pod": sum(each.pods for each in earlier)}
    for noun, (limit, count) in limits.items():
        if limit is not None and count and used[noun] + count > limit:
            return (
                f"This may remove {wording.plural(count, noun)}. The cap is {limit} in "
                f"{wording.span(cap.per.total_seconds())}, of which {used[noun]} are used"
            )
    return ""


def _counts(plan: Plan) -> bool:
    return plan.state is State.APPROVED or any(entry.may_have_written for entry in plan.journal)
