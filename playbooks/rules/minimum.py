"""Whether a minimum that gives the size is fine. HPAs, groups and their nodes are judged by the same measure."""

from playbooks.model.report import Role
from playbooks.views.workload.activity import REDUNDANT

ONE_A_ZONE = 3  # up to here a minimum needs no excuse
LARGE = 10


def judge_minimum(minimum: int, need: int | None, *, is_pinned: bool) -> tuple[Role, int | None]:
    """The finding's role, and the lower minimum to offer, if any. An unknown need is no evidence of a surplus."""
    wanted = minimum if need is None else max(need, REDUNDANT)
    if wanted >= minimum:
        return Role.EXPLAINS, None
    if is_pinned or (minimum >= LARGE and wanted <= minimum / 4):
        return Role.HOLDS, wanted
    return Role.EXPLAINS, wanted if minimum > ONE_A_ZONE else None
