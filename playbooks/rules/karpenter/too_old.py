from collections.abc import Iterator

from playbooks.controllers.karpenter.settings import OLDEST
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.karpenter.install import settings_of
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView


@rule(
    "karpenter.too-old", applies_to=scopes.KARPENTER_ITSELF | scopes.KARPENTER_FOR_POD, rank=Rank.CONTROLLER_STOPPED + 6
)
def too_old(view: NodeView | PodView) -> Iterator[Found]:
    """Karpenter is older than 1.0, the oldest release that scalewhy replays, so the verdict is unknown."""
    version = None if view.is_auto_modes else settings_of(view.world).version
    if version and version < OLDEST:
        yield Found(Role.UNCLEAR, {"version": ".".join(map(str, version)), "oldest": ".".join(map(str, OLDEST))})
