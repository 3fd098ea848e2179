"""A change to a pod template restarts every pod."""

from playbooks.fixes.declaration import Refused
from playbooks.model import Workload, kinds
from playbooks.model.workloads import PodTemplate
from playbooks.views.workload.view import WorkloadView


def restartable(view: WorkloadView) -> tuple[Workload, PodTemplate]:
    workload = workload_of(view)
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


def workload_of(view: WorkloadView) -> Workload:
    if view.workload is None:
        raise Refused(f"{view.workload_ref} wasn't read")
    return view.workload
