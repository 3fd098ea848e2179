from collections.abc import Iterator

from playbooks.controllers.cluster_autoscaler import SAFE_TO_EVICT, SCALE_DOWN_DISABLED
from playbooks.model.karpenter import DO_NOT_DISRUPT
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.rules.launch.unregistered import unregistered
from playbooks.rules.pods.removal_order import removal_order
from playbooks.views.autoscaler.flags import MADE_UP
from playbooks.views.autoscaler.view import Autoscaler, find_autoscaler
from playbooks.views.group.template import PREFIX
from playbooks.views.group.view import GroupView
from playbooks.views.manifest import Manifest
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


@no_effect.also(scopes.MANIFEST)
def as_written(manifest: Manifest) -> Iterator[Found]:
    """The autoscaler exits on a flag that it doesn't have, so that alone is an error."""
    for start in (("metadata",), ("spec", "template", "metadata")):
        for part in ("labels", "annotations"):
            marks = manifest.at(*start, part)
            for key in marks if isinstance(marks, dict) else ():
                is_on_the_workload = manifest.is_workload and start == ("metadata",)
                if advice := _misplaced(str(key), is_label=part == "labels", is_on_the_workload=is_on_the_workload):
                    is_also_in_place = manifest.at("spec", "template", "metadata", "annotations", key) is not None
                    if advice == "priority" or not is_also_in_place:
                        yield Found(Role.NOTE, {"advice": advice, "setting": key, "at": (*start, part, key)})
    autoscaler = find_autoscaler(manifest.world) if manifest.is_workload else None
    if isinstance(autoscaler, Autoscaler) and autoscaler.ref == manifest.ref:
        for flag in filter(autoscaler.flags.all, MADE_UP):
            facts = {"advice": "made-up-flag", "setting": f"--{flag}"}
            yield Found(Role.HOLDS, facts | {"at": ("spec", "template", "spec", "containers", 0)})


def _misplaced(key: str, *, is_label: bool, is_on_the_workload: bool) -> str:
    if key.endswith("scale-down-priority"):
        return "priority"
    if key in (SAFE_TO_EVICT, DO_NOT_DISRUPT) and is_on_the_workload:
        return "workload"
    return "label" * (is_label and key in (SCALE_DOWN_DISABLED, SAFE_TO_EVICT, DO_NOT_DISRUPT))


def _note(advice: str, setting: str) -> Found:
    return Found(Role.NOTE, {"advice": advice, "setting": setting})
