from collections import Counter
from collections.abc import Iterator

from playbooks.groups.findings import finding
from playbooks.model.report import Finding, Role
from playbooks.model.unread import or_empty
from playbooks.views.group.view import GroupView

_WAITS = ("Warmed:Pending:Wait", "Warmed:Terminating:Wait")


def warm_pool(view: GroupView) -> Iterator[Finding]:
    """Pooled instances are outside the desired capacity, so even one that waits on a hook holds only a teardown."""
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
        yield finding(view, "asg.warm-pool", Role.WAITS if waiting and view.group.is_torn_down else Role.NOTE, facts)
