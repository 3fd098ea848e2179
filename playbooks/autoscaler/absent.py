from collections.abc import Iterator

from playbooks import wording
from playbooks.fixes.build import build_for_autoscaler
from playbooks.model.edits import SetFlag
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.model.world import World
from playbooks.phrasing import phrase
from playbooks.views.autoscaler.flags import MADE_UP
from playbooks.views.autoscaler.view import Autoscaler

CODE = "autoscaler.absent"


def absent(world: World, autoscaler: Autoscaler | None, about: Ref) -> Iterator[Finding]:
    """No replica works, whatever the last status says."""
    setting = {"name": about.path, "is_pod": about.kind == "Pod"}
    if autoscaler is None:
        yield phrase(world, CODE, about, Role.HOLDS, {"autoscaler": None, "made_up": []}, setting)
    elif autoscaler.outage:
        made_up = [flag for flag in MADE_UP if autoscaler.flags.all(flag)]
        facts = {"autoscaler": str(autoscaler.ref), "outage": autoscaler.outage, "made_up": made_up}
        fixes = [build_for_autoscaler(autoscaler, SetFlag(flag, None)) for flag in made_up]
        is_off = autoscaler.deployment is not None and autoscaler.deployment.spec.replicas == 0
        verb, option = ("scale", "--replicas=1") if is_off else ("logs", "--tail=20")
        commands = [wording.kubectl(verb, autoscaler.ref, option)] if autoscaler.deployment else []
        yield phrase(world, CODE, autoscaler.ref, Role.HOLDS, facts, setting, fixes, commands)
