"""Sets a workload's count by hand."""

from playbooks import wording
from playbooks.fixes import (
    Draft,
    Effect,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    may,
    removal,
)
from playbooks.fixes.patches import patch_of
from playbooks.fixes.prediction import MARGIN
from playbooks.fixes.safety.restarts import workload_of
from playbooks.model import kinds
from playbooks.model.fix import ReplicasAtLeast, ReplicasAtMost
from playbooks.model.steps import Change
from playbooks.views.workload.activity import enough_replicas
from playbooks.views.workload.deployers import declares, deployer_of
from playbooks.views.workload.view import WorkloadView

REPLICAS = ("spec", "replicas")


KIND = FixKind(
    name="workload.scale",
    does="It wakes a workload from zero, or steps out of the HPA's tolerance band. A workload without an "
    "autoscaler is fitted to its usage: 60% of its cpu requests, 90% of its memory requests, and at least 2 "
    "replicas.",
    never="It never sets a count that an autoscaler or Git would write back, and never shrinks a StatefulSet that "
    "has no autoscaler.",
    undoable=Undoable.YES,
    removes=removal.pods,
    needs=(*may("get", *kinds.SCALABLE, part="scale"), *may("patch", *kinds.SCALABLE, part="scale")),
)


class Scale(StoredEdit, frozen=True, tag="scale"):
    replicas: int


@builds(Scale, on=WorkloadView)
def scale(view: WorkloadView, edit: Scale) -> Draft:
    workload = workload_of(view)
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
        raise Refused(reason, is_advice=True, ends_in_edit=True)
    patch = patch_of(view.world, workload, Change(REPLICAS, current, wanted), subresource="scale")
    if wanted > current:
        effect = Effect(f"{wording.replicas(wanted)} at once; the HPA acts again.", ReplicasAtLeast(wanted), MARGIN)
        risk = "It may have been stopped on purpose: ask first."
    else:
        effect = Effect(f"{wording.replicas(wanted)} at once.", ReplicasAtMost(wanted), MARGIN)
        risk = "The remaining pods take the load." + ("" if view.hpa else " Nothing adds pods if it returns.")
    return Draft(KIND, f"Scale to {wanted}", effect, risk, (patch,), workload)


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
