"""workload.scale and workload.set-grace-period"""

from playbooks import wording
from playbooks.fixes.draft import Draft, Refused, patch_of
from playbooks.fixes.prediction import MARGIN
from playbooks.model import kinds
from playbooks.model.edits import Scale, SetGracePeriod
from playbooks.model.fix import Effect, ReplicasAtLeast, ReplicasAtMost
from playbooks.model.steps import Change
from playbooks.model.workloads import PodTemplate, Workload
from playbooks.situation.activity import enough_replicas, still_working
from playbooks.situation.keepers import declares, keeper_of
from playbooks.situation.situation import Situation

REPLICAS = ("spec", "replicas")


def scale(situation: Situation, edit: Scale) -> Draft:
    workload = _workload_of(situation)
    current, wanted = workload.spec.replicas, edit.replicas
    if current is None:
        raise Refused(f"the count of {situation.workload_ref} is unknown")
    if situation.chain.unseen_scalers:
        raise Refused("an autoscaler that couldn't be read may write the count back")
    if not _lasts_by_hand(situation, wanted):
        raise Refused("its autoscaler would write the count back")
    if situation.hpa is None and wanted < current and wanted < (enough_replicas(situation) or current):
        raise Refused(f"the pods' present usage doesn't show that {wording.replicas(wanted)} would do")
    if (keeper := keeper_of(workload)) and declares(keeper, workload, REPLICAS):
        reason = f"{keeper.name} sets the count, so the edit belongs {keeper.where}: spec.replicas: {wanted}"
        raise Refused(reason, is_advice=True)
    patch = patch_of(situation.world, workload, Change(REPLICAS, current, wanted), subresource="scale")
    if wanted > current:
        effect = Effect(f"{wording.replicas(wanted)} at once; the HPA acts again.", ReplicasAtLeast(wanted), MARGIN)
        risk = "It may have been stopped on purpose: ask first."
    else:
        effect = Effect(f"{wording.replicas(wanted)} at once.", ReplicasAtMost(wanted), MARGIN)
        risk = "The remaining pods take the load." + ("" if situation.hpa else " Nothing adds pods if it returns.")
    return Draft("workload.scale", f"Scale to {wanted}", effect, risk, (patch,), workload)


def _lasts_by_hand(situation: Situation, count: int) -> bool:
    """Whether the autoscaler would leave a count that someone else set."""
    before, hpa = situation.next_pass, situation.hpa
    if before is None or hpa is None:
        return hpa is None and situation.scaled_object is None
    if before.is_switched_off:
        return not situation.is_keda_owned and before.within_bounds(count) == count
    # Without a behavior block, the window's highest recommendation is applied even as a rise.
    if count > before.current or before.failing or (hpa.spec.behavior is None and before.brakes.window):
        return False
    after = before.at(count).replicas
    return not before.is_contested and after is not None and after <= count


def set_grace_period(situation: Situation, edit: SetGracePeriod) -> Draft:
    workload, template = restartable(situation)
    present = template.spec.termination_grace_period_seconds
    is_cut = edit.seconds < (30 if present is None else present)
    if is_cut and any(still_working(situation, [pod for pod in situation.own_pods if pod.is_terminating]).values()):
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
        (patch_of(situation.world, workload, change),),
        workload,
    )


def restartable(situation: Situation) -> tuple[Workload, PodTemplate]:
    """A change to the pod template restarts every pod."""
    workload = _workload_of(situation)
    if workload.spec.template is None or workload.kind not in kinds.KINDS:
        raise Refused(f"{situation.workload_ref} has no pod template of its own")
    if workload.spec.strategy.type == "Recreate":
        raise Refused("its Recreate strategy would stop every pod at once")
    at_once, count = str(workload.spec.strategy.rolling_update.max_unavailable), workload.spec.replicas or 0
    if at_once == "100%" or (at_once.isdecimal() and 0 < count <= int(at_once)):
        raise Refused(f"its maxUnavailable of {at_once} would stop every pod at once")
    if workload.is_mid_rollout:
        raise Refused("a rollout is under way")
    return workload, workload.spec.template


def _workload_of(situation: Situation) -> Workload:
    if situation.workload is None:
        raise Refused(f"{situation.workload_ref} wasn't read")
    return situation.workload
