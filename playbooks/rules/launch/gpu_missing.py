from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.launch.host_commands import GPU, on_host
from playbooks.views.launch.device_plugin import plugin_facts
from playbooks.views.launch.view import LaunchView

ADVERTISED_WITHIN_SECONDS = 600  # of turning Ready; an operator may have a driver to build


@rule("launch.gpu-missing", applies_to=scopes.LAUNCHES, rank=Rank.FAILED_START + 5)
def gpu_missing(launches: LaunchView) -> Iterator[Found]:
    """A GPU node offers no GPU 10 minutes after it turned Ready, or its device plugin is missing, failing or kept
    off it.
    """
    view = launches.view
    lacking = [each for each in launches.present if each.node and each.node.is_ready and not each.is_up]
    for attempt in lacking[-1:]:
        assert attempt.node is not None
        plugin = plugin_facts(view.world, attempt.node)
        look = plugin.pop("look")
        since = attempt.node.status.condition("Ready").last_transition_time
        is_late = since is None or view.age(since) > ADVERTISED_WITHIN_SECONDS
        if is_late or plugin["cause"] in ("none", "repelled", "failing"):
            facts = plugin | {"nodes": [each.node.name for each in reversed(lacking) if each.node], "since": since}
            is_on_host = plugin["cause"] in ("running", "failing", "unread")
            commands = [*look, *(on_host(attempt.instance_id, *GPU) if is_on_host else ())]
            yield Found(Role.HOLDS, facts, subject=view.world.ref(attempt.node), commands=commands)
