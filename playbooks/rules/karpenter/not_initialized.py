from collections.abc import Iterator

from playbooks.model.cluster import is_gpu
from playbooks.rules import Found, Rank, Role, demotes, hides, rule, scopes
from playbooks.views.launch.device_plugin import plugin_facts
from playbooks.views.node.view import NodeView

STARTING_SECONDS = 900


@rule(
    "karpenter.not-initialized",
    applies_to=scopes.UNDER_KARPENTER | scopes.DRIFTED_NODE,
    rank=Rank.FAILED_START + 3,
    supersedes=[
        hides("karpenter.timer", "karpenter.no-cheaper", "node.no-room"),
        demotes("karpenter.policy", of=Role.EXPLAINS),
    ],
)
def not_initialized(view: NodeView) -> Iterator[Found]:
    """Karpenter leaves a node alone until it is Ready, has lost its start-up taints and offers every resource. That
    is a wait for 15 minutes, and held after that.
    """
    condition = view.karpenter.claim.status.condition("Initialized") if view.karpenter.claim else None
    if view.karpenter.is_initialized:
        return
    created = view.node.metadata.creation_timestamp
    is_young = created is not None and (view.world.now - created).total_seconds() <= STARTING_SECONDS
    said = (condition.message or condition.reason) if condition else ""
    plugin = plugin_facts(view.world, view.node) if any(map(is_gpu, said.split('"'))) else {"cause": None, "look": []}
    look = plugin.pop("look")
    facts = {
        "said": said,
        "since": created,
        "claim": view.karpenter.claim.name if view.karpenter.claim else None,
        **plugin,
    }
    yield Found(Role.WAITS if is_young else Role.HOLDS, facts, commands=look)
