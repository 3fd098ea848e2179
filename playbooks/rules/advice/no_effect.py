from collections.abc import Iterator

from playbooks.controllers.cluster_autoscaler import SCALE_DOWN_DISABLED
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.launch.unregistered import unregistered
from playbooks.rules.pods.removal_order import removal_order
from playbooks.views.autoscaler.flags import MADE_UP
from playbooks.views.group.template import PREFIX
from playbooks.views.group.view import GroupView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.placement import PodPlacement

PROVISION_TAG = f"{PREFIX}autoscaling-options/maxnodeprovisiontime"
CONSOLE_DEFAULT_GRACE = 300


@rule("advice.no-effect", applies_to=scopes.GROUP_ADVICE, rank=Rank.REMARK + 3)
def no_effect(view: GroupView) -> Iterator[Found]:
    """Popular advice that does nothing has been applied: `--scale-up-timeout`, the `maxnodeprovisiontime` tag, more
    grace for a node that doesn't join, a `scale-down-priority` label, `scale-down-disabled` as a label, or
    preferred affinity against scale-in. This is a note.
    """
    if PROVISION_TAG in view.group.tags:
        yield _note("provision-tag", PROVISION_TAG)
    for flag in (each for each in MADE_UP if view.autoscaler and view.autoscaler.flags.all(each)):
        yield _note("made-up-flag", f"--{flag}")


@no_effect.also(scopes.GROUP_ADVICE, unless=lambda found: not unregistered.among(found))
def grace_for_a_node_that_does_not_join(view: GroupView) -> Iterator[Found]:
    group = view.group
    if group.health_check_type == "EC2" and group.health_check_grace_period > CONSOLE_DEFAULT_GRACE:
        yield _note("grace", f"HealthCheckGracePeriod {group.health_check_grace_period}")


@no_effect.also(scopes.NODE_ADVICE)
def marks_on_a_node(view: NodeView) -> Iterator[Found]:
    labels, annotations = view.labels, view.node.metadata.annotations
    for key in (each for each in {**labels, **annotations} if each.endswith("scale-down-priority")):
        yield _note("priority", key)
    if SCALE_DOWN_DISABLED in labels and SCALE_DOWN_DISABLED not in annotations:
        yield _note("label", SCALE_DOWN_DISABLED)


@no_effect.also(scopes.POD_PLACEMENT, unless=lambda found: not removal_order.among(found))
def affinity_against_scale_in(placement: PodPlacement) -> Iterator[Found]:
    if placement.pods[0].spec.affinity.node_affinity.preferred:
        yield _note("affinity", "Preferred node affinity")


def _note(advice: str, setting: str) -> Found:
    return Found(Role.NOTE, {"advice": advice, "setting": setting})
