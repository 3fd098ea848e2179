from collections.abc import Iterator

from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Role
from playbooks.model.world import World
from playbooks.phrasing import phrase
from playbooks.views.autoscaler.flags import MADE_UP
from playbooks.views.group.template import PREFIX
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView

PROVISION_TAG = f"{PREFIX}autoscaling-options/maxnodeprovisiontime"
CONSOLE_DEFAULT_GRACE = 300


def on_group(view: GroupView, *, has_unjoined: bool) -> Iterator[Finding]:
    group, flags = view.group, view.autoscaler.flags if view.autoscaler else None
    if PROVISION_TAG in group.tags:
        yield note(view.world, view.ref, "provision-tag", PROVISION_TAG)
    for flag in (each for each in MADE_UP if flags and flags.all(each)):
        yield note(view.world, view.ref, "made-up-flag", f"--{flag}")
    if has_unjoined and group.health_check_type == "EC2" and group.health_check_grace_period > CONSOLE_DEFAULT_GRACE:
        yield note(view.world, view.ref, "grace", f"HealthCheckGracePeriod {group.health_check_grace_period}")


def on_node(view: NodeView) -> Iterator[Finding]:
    labels, notes = view.labels, view.node.metadata.annotations
    for key in (each for each in {**labels, **notes} if each.endswith("scale-down-priority")):
        yield note(view.world, view.ref, "priority", key)
    if SCALE_DOWN_DISABLED in labels and SCALE_DOWN_DISABLED not in notes:
        yield note(view.world, view.ref, "label", SCALE_DOWN_DISABLED)


def note(world: World, subject: Ref, advice: str, setting: str) -> Finding:
    return phrase(world, "advice.no-effect", subject, Role.NOTE, {"advice": advice, "setting": setting}, {})
