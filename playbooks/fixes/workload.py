"""workload.scale and workload.set-grace-period"""

from playbooks import wording
from playbooks.fixes.draft import Draft, Refused, patch_of
from playbooks.fixes.prediction import MARGIN
from playbooks.model import kinds
from playbooks.model.edits import Scale, SetGracePeriod
from playbooks.model.fix import Effect, ReplicasAtLeast, ReplicasAtMost
from playbooks.model.steps import Change
from playbooks.model.workloads import PodTemplate, Workload
from playbooks.views.workload.activity import enough_replicas, still_working
from playbooks.views.workload.deployers import declares, deployer_of
from playbooks.views.workload.view import WorkloadView

REPLICAS = ("spec", "replicas")


def scale(view: WorkloadView, edit: Scale) -> Draft:
    workload = _workload_of(view)
    current, wanted = workload.spec.replicas, edit.replicas
    if current is None:
        raise Refused(f"the count of {view.workload_ref} is unknown")
    if view.chain.unseen_scalers:
        raise Refused("an autoscaler that couldn't be read may write the count back")
    if not _lasts_by_hand(view, wanted):
        raise Refused("its autoscaler would write the count back")
    if view.hpa is None and wanted < current and wanted < (enough_replicas(view) or current):
        raise Refused(f"the pods' present usage doesn't show that {wording.replicas(wanted)} would do")
    if (deployer := deployer_of(workload)) and declares(deployer, workload, REPLICAS):
        reason = f"{deployer.name} sets the count, so the edit belongs {deployer.where}: spec.replicas: {wanted}"
        raise Refused(reason, is_advice=True)
    patch = patch_of(view.world, workload, Change(REPLICAS, current, wanted), subresource="scale")
    if wanted > current:
        effect = Effect(f"{wording.replicas(wanted)} at once; the HPA acts again.", ReplicasAtLeast(wanted), MARGIN)
        risk = "It may have been stopped on purpose: ask first."
    else:
        effect = Effect(f"{wording.replicas(wanted)} at once.", ReplicasAtMost(wanted), MARGIN)
        risk = "The remaining pods take the load." + ("" if view.hpa else " Nothing adds pods if it returns.")
    return Draft("workload.scale", f"Scale to {wanted}", effect, risk, (patch,), workload)


def _lasts_by_hand(view: WorkloadView, count: int) -> bool:
    """Whether the autoscaler would leave a count that someone else set."""
    before, hpa = view.next_pass, view.hpa
    if before is None or hpa is None:
        return hpa is None and view.scaled_object is None
    if before.is_switched_off:
        return not view.is_keda_owned and before.within_bounds(count) == count
    # Without a behavior block, the window's highest recommendation is applied even as a rise.
    if count > before.current or before.failing or (hpa.spec.behavior is None and before.scale_down.window):
        return False
    after = before.at(count).replicas
    return not before.is_contested and after is not None and after <= count


def set_grace_period(view: WorkloadView, edit: SetGracePeriod) -> Draft:
    workload, template = restartable(view)
    present = template.spec.termination_grace_period_seconds
    is_cut = edit.seconds < (30 if present is None else present)
    if is_cut and any(still_working(view, [pod for pod in view.own_pods if pod.is_terminating]).values()):
        raise Refused("a terminating pod is using its grace period for work")
    change = Change(("spec", "template", "spec", "terminationGracePeriodSeconds"), present, edit.seconds)
    limit = wording.span(edit.seconds)
    risk = (
        "Work or a preStop hook that outlasts the new period is killed."
        if is_cut
        else "A pod that is slow to stop keeps its node that much longer."
    )
    return Draft(
        "workload.set-grace-period",
        f"Set the grace period to {limit}",
        Effect(f"Pods created from now on go within {limit}. Today's pods keep their old grace period."),
        f"Restarts every pod. {risk}",
        (patch_of(view.world, workload, change),),
        workload,
    )


def restartable(view: WorkloadView) -> tuple[Workload, PodTemplate]:
    """A change to the pod template restarts every pod."""
    workload = _workload_of(view)
    if workload.spec.template is None or workload.kind not in kinds.KINDS:
        raise Refused(f"{view.workload_ref} has no pod template of its own")
    if workload.spec.strategy.type == "Recreate":
        raise Refused("its Recreate strategy would stop every pod at once")
    at_once, count = str(workload.spec.strategy.rolling_update.max_unavailable), workload.spec.replicas or 0
    if at_once == "100%" or (at_once.isdecimal() and 0 < count <= int(at_once)):
        raise Refused(f"its maxUnavailable of {at_once} would stop every pod at once")
    if workload.is_mid_rollout:
        raise Refused("a rollout is under way")
    return workload, workload.spec.template


def _workload_of(view: WorkloadView) -> Workload:
    if view.workload is None:
        raise Refused(f"{view.workload_ref} wasn't read")
    return view.workload
