from collections import Counter
from collections.abc import Iterator

from playbooks.model import or_empty
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.group.view import GroupView

_WAITS = ("Warmed:Pending:Wait", "Warmed:Terminating:Wait")


@rule("asg.warm-pool", applies_to=scopes.GROUP_SURPLUS, rank=Rank.REMARK + 1)
def warm_pool(view: GroupView) -> Iterator[Found]:
    """The warm pool holds instances outside the desired capacity. That is a note, unless one of them delays a
    teardown on its hook.
    """
    settings = view.group.warm_pool_configuration
    pooled = or_empty(view.world.account.warm_pool(view.group.name)) if settings else ()
    if settings and (pooled or settings.instance_reuse_policy.reuse_on_scale_in):
        waiting = sorted(each.instance_id for each in pooled if each.lifecycle_state in _WAITS)
        facts = {
            "states": [
                f"{count} {state}" for state, count in sorted(Counter(e.lifecycle_state for e in pooled).items())
            ],
            "waiting": waiting,
            "is_reused": settings.instance_reuse_policy.reuse_on_scale_in,
        }
        yield Found(Role.WAITS if waiting and view.group.is_torn_down else Role.NOTE, facts)
