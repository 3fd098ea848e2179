from collections.abc import Iterator
from datetime import timedelta

from playbooks import wording
from playbooks.model import or_empty
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.karpenter.launches import ClaimView
from playbooks.views.node.view import NodeView

SHORTEST_WAIT = timedelta(minutes=10)
LONGEST_WAIT = timedelta(hours=1)


@rule("karpenter.replacing", applies_to=scopes.AWAITING_REPLACEMENT, rank=Rank.POD_BLOCKER + 7)
def replacing(view: NodeView) -> Iterator[Found]:
    """Karpenter has tainted the node, and deletes it once its replacement is initialized. After 10 to 60 minutes it
    gives up, and may try again. That is held if the pool's new nodes don't register, or if that time has passed.
    """
    world, since = view.world, view.karpenter.chosen_at
    claims = (ClaimView(world, each) for each in or_empty(world.node_claims()))
    starting = [each for each in claims if each.is_starting and each.is_since(since)]
    is_doomed = any(each.have_others_failed and each.stage != "Initialized" for each in starting)
    is_late = since is not None and world.now > since + (LONGEST_WAIT if starting else SHORTEST_WAIT)
    said = next((each.claim.status.condition(each.stage).message for each in starting), "")
    facts = {"since": since, "claims": [each.claim.name for each in starting], "is_doomed": is_doomed, "said": said}
    if is_doomed or is_late:
        yield Found(Role.HOLDS, facts, commands=[wording.kubectl("describe", each.ref) for each in starting[:1]])
    else:
        # With no date and no replacement, the taint may be a leftover that Karpenter lifts.
        yield Found(Role.WAITS if since or starting or view.karpenter.is_empty else Role.UNCLEAR, facts)
