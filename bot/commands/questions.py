"""The two questions, whichever front asks them."""

from bot.commands.resolve import resolve
from bot.commands.targets import Target
from bot.errors import BadInput, Unreachable
from playbooks.model import kinds
from playbooks.model.hpa import Hpa
from playbooks.model.report import Report, Verdict
from playbooks.model.world import Gap, Unread, World, or_empty
from playbooks.replicas.playbook import explain
from playbooks.situation.chain import TargetGone

_WORST_FIRST = (Verdict.HELD, Verdict.UNKNOWN, Verdict.WAITING, Verdict.FINE)


def why(world: World, target: Target, home_namespace: str = "default") -> Report:
    ref = resolve(world, target, home_namespace)
    try:
        return explain(world, ref)
    except TargetGone as gone:
        raise (Unreachable if gone.unread else BadInput)(f"{gone}.") from None


def scan(world: World, namespace: str) -> tuple[list[Report], list[Unread]]:
    """Reports on each HPA and each ScaledObject without one (pausing deletes it), and what couldn't be listed."""
    hpas = world.source.list(kinds.HPA, namespace)
    if isinstance(hpas, Unread) and hpas.gap is not Gap.NOT_SAVED:
        raise Unreachable(f"Can't list HPAs: {hpas.reason}.")
    owners = {(hpa.namespace, hpa.scaled_object_name) for hpa in or_empty(hpas) if isinstance(hpa, Hpa)}
    scaled_objects = world.scaled_objects(namespace)
    bare = [each for each in or_empty(scaled_objects) if (each.namespace, each.name) not in owners]
    reports = [explain(world.afresh(), world.ref(resource)) for resource in (*or_empty(hpas), *bare)]
    reports.sort(key=lambda report: (_WORST_FIRST.index(report.verdict), report.target))
    return reports, [unread for unread in world.unread if unread.is_failure]
