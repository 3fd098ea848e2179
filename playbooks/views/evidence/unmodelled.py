"""Settings and states that bear on an answer, and that no replay here models."""

import math
from collections.abc import Iterable, Iterator

from playbooks.controllers.karpenter.consolidation import Move
from playbooks.controllers.keda_cron import window_of
from playbooks.model import Pod, Unread, or_empty
from playbooks.model.karpenter import CAPACITY_TYPE, KNOWN_POLICIES, NodePool
from playbooks.model.pods import LONGEST_START
from playbooks.model.secrets import redact
from playbooks.views.autoscaler.known_flags import Step, unmodelled_flags
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.evidence.reassurance import Reassurance
from playbooks.views.group.view import GroupView
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView
from playbooks.views.node.volumes import Volumes
from playbooks.views.workload.activity import are_pods_busy
from playbooks.views.workload.view import WorkloadView

_WITHOUT_CONSOLIDATION = ("karpenter.drifted", "karpenter.expiring")
_POLICY_TYPES = ("SimpleScaling", "StepScaling", "TargetTrackingScaling", "PredictiveScaling")
_ADJUSTMENT_TYPES = ("ChangeInCapacity", "ExactCapacity", "PercentChangeInCapacity")
_FORECAST_MODES = ("ForecastOnly", "ForecastAndScale")


def of_node(answer: Reassurance[NodeView]) -> Iterator[str]:
    view = answer.view
    if view.member and not view.member.has_known_state:
        yield f"its instance's lifecycle state {view.member.lifecycle_state}"
    if view.is_leaving or (answer.is_fine and answer.has("node.not-autoscaled", "node.group-at-min")):
        return
    if view.is_karpenters and not any(each.code in _WITHOUT_CONSOLIDATION for each in answer.waits):
        yield from _of_consolidation(view, answer.is_fine)
    if not answer.is_fine:
        yield from _device_claims(view.work)
    if view.is_karpenters:
        return
    if view.is_on_another_cloud and not answer.is_fine:
        yield f"the node groups of the cloud provider {view.cloud}"
    flags = _flags(view.autoscaler, Step.SCALE_DOWN)
    # A node that is needed stays under any flag but another threshold.
    yield from (each for each in flags if not answer.is_fine or "threshold" in each)


def of_pod(answer: Reassurance[PodView]) -> Iterator[str]:
    """Once an autoscaler has acted for this very pod, it has shown that none of these stops it."""
    view, pod = answer.view, answer.view.pod
    if any(each.reason in ("TriggeredScaleUp", "Nominated") for each in view.events):
        return
    if pod.spec.scheduler_name != "default-scheduler":
        yield f"its scheduler {pod.spec.scheduler_name}"
    yield from _device_claims([pod])
    if isinstance(gap := Volumes(view.world).gap([pod]), Unread) and not answer.has("launch.in-progress"):
        yield f"the zone of its volume, since {gap.source} wasn't read"
    if view.autoscaler and (cloud := view.autoscaler.flags.text("cloud-provider", "aws")) != "aws":
        yield f"the node groups of the cloud provider {redact(cloud)}"
    yield from _flags(view.autoscaler if view.usable_groups else None, Step.SCALE_UP)


def of_group(answer: Reassurance[GroupView]) -> Iterator[str]:
    view = answer.view
    unknown = {each.lifecycle_state or "(none)" for each in view.group.instances if not each.has_known_state}
    yield from (f"the lifecycle state {state}" for state in sorted(unknown))
    if view.autoscaler or view.group.desired_capacity <= view.group.min_size:
        return
    for policy in (each for each in or_empty(view.policies) if each.enabled):
        values = [
            (policy.policy_type, _POLICY_TYPES),
            (policy.adjustment_type, _ADJUSTMENT_TYPES),
            (policy.prediction.mode if policy.prediction else _FORECAST_MODES[0], _FORECAST_MODES),
        ]
        yield from (f"{value} in its policy {policy.name}" for value, known in values if value not in known)


def of_workload(answer: Reassurance[WorkloadView]) -> Iterator[str]:
    view, hpa = answer.view, answer.view.hpa
    owner, workload = view.scaled_object, view.workload
    is_settled = view.next_pass is not None and math.inf > view.next_pass.since_rescale > LONGEST_START.total_seconds()
    if (
        is_settled
        and answer.is_fine
        and workload
        and workload.running is not None
        and workload.running < (view.replicas or 0)
    ):
        yield f"why its controller has made only {workload.running} of its {view.replicas} pods"
    if owner and owner.spec.advanced.scaling_modifiers.formula and answer.is_fine and answer.has("hpa.load"):
        windows = filter(None, (window_of(each, view.world.now) for each in owner.triggers_in_force))
        if any(each.is_open for each in windows) and are_pods_busy(view) is False:
            yield "how much of its formula's value comes from the open cron window"
    left_out = hpa.left_out if hpa else ()
    if "behavior" in left_out and answer.waits:
        yield "the HPA's behavior and conditions, which a row of kubectl get doesn't show"
    if "names" in left_out and answer.has("hpa.load"):
        yield "which resource each figure is of, which this row of kubectl get doesn't show"


def _of_consolidation(view: NodeView, is_fine: bool) -> Iterator[str]:
    node, pool = view.karpenter, view.karpenter.pool
    if isinstance(pool, NodePool) and (policy := pool.spec.disruption.consolidation_policy) not in KNOWN_POLICIES:
        yield f"consolidationPolicy {policy} of NodePool {pool.name}"
    if is_fine:
        return
    if node.settings.keeps_buffers:
        yield "the room that Karpenter keeps for CapacityBuffers"
    if node.labels.get(CAPACITY_TYPE) == "reserved" and isinstance(view.move, Move) and view.move.swap.replacement:
        yield "the price of its capacity reservation, and whether a smaller one is free"


def _flags(autoscaler: Autoscaler | None, step: Step) -> Iterator[str]:
    for each in unmodelled_flags(autoscaler.flags, step) if autoscaler else ():
        yield f"Cluster Autoscaler's flag {redact(each)}"


def _device_claims(pods: Iterable[Pod]) -> Iterator[str]:
    return (f"the resourceClaims of {pod.path}" for pod in pods if pod.spec.resource_claims)
