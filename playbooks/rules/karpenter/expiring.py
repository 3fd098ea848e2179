from collections.abc import Iterator
from datetime import timedelta

from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.karpenter.kills import kill_facts
from playbooks.views.node.view import NodeView

SOON = timedelta(days=1)
OVERDUE = timedelta(minutes=5)


@rule("karpenter.expiring", applies_to=scopes.EXPIRY, rank=Rank.KEPT_BY_CONTROLLER - 2)
def expiring(view: NodeView) -> Iterator[Found]:
    """The NodeClaim's `expireAfter` ends, and then it is deleted despite every budget and annotation. That is the
    answer within a day of it, if the drain can finish. Earlier it is a note, on a node that has opted out.
    """
    node, now = view.karpenter, view.world.now
    if node.expires_at is None or node.claim is None:
        return
    facts = kill_facts(node, max(now, node.expires_at)) | {"at": node.expires_at, "after": node.claim.spec.expire_after}
    is_soon = node.expires_at - now <= SOON
    if now > node.expires_at + OVERDUE:
        yield Found(Role.HOLDS, facts)
    elif is_soon and (not facts["blocking"] or node.grace_period is not None):
        wait = node.grace_period if facts["blocking"] and node.grace_period else timedelta()
        yield Found(Role.WAITS, facts, ends_at=max(now, node.expires_at) + wait)
    elif facts["blocking"] or view.node.metadata.annotations.get(DO_NOT_DISRUPT) == "true":
        yield Found(Role.NOTE, facts)
