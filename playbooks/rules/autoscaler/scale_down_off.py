from collections.abc import Iterator

from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.node.view import NodeView


@rule("autoscaler.scale-down-off", applies_to=scopes.UNDER_CLUSTER_AUTOSCALER, rank=Rank.CONTROLLER_STOPPED + 2)
def scale_down_off(view: NodeView) -> Iterator[Found]:
    """A flag switches Cluster Autoscaler's scale-down off."""
    if (autoscaler := view.autoscaler) is None:
        return
    for flag in ("scale-down-enabled", *(() if view.counts_as_ready else ["scale-down-unready-enabled"])):
        if not autoscaler.flags.switch(flag, True):
            edits = [SetFlag(flag, "true")]
            yield Found(Role.HOLDS, {"flag": flag}, subject=autoscaler.ref, edits=edits)
