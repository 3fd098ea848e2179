"""Lets an autoscaler evict a workload's pods, now and in future."""

from playbooks.fixes import Draft, Effect, FixKind, Refused, StoredEdit, Undoable, builds, may, removal
from playbooks.fixes.kinds.pod_allow_eviction import loss_by, marks
from playbooks.fixes.patches import changes_in, patch_of
from playbooks.fixes.safety.restarts import restartable
from playbooks.model import kinds
from playbooks.views.workload.view import WorkloadView

KIND = FixKind(
    name="workload.allow-eviction",
    does="It sets the marks of `pod.allow-eviction` in the pod template, so that they last. That restarts the pods.",
    never="It never acts during a rollout, or where the restart would stop every pod at once.",
    undoable=Undoable.YES,
    removes=removal.nodes_of_workload,
    needs=may("patch", *kinds.SCALABLE),
)


class MarkTemplate(StoredEdit, frozen=True, tag="mark-template"):
    volumes: tuple[str, ...] = ()  # only these are declared safe to lose, if any are named
    is_karpenters: bool = False


@builds(MarkTemplate, on=WorkloadView)
def mark_template(view: WorkloadView, edit: MarkTemplate) -> Draft:
    workload, template = restartable(view)
    is_alone = workload.spec.replicas == 1
    if is_alone and workload.kind == kinds.STATEFUL_SET.name:
        raise Refused("its only pod would be down for the restart")
    if workload.spec.paused:
        raise Refused("its rollout is paused, so no pod would get the mark")
    if workload.spec.update_strategy.type == "OnDelete":
        raise Refused("its OnDelete strategy restarts no pod, so none would get the mark")
    if partition := workload.spec.update_strategy.rolling_update.partition:
        raise Refused(f"the pods below its partition of {partition} wouldn't get the mark")
    present = template.metadata.annotations
    values = marks(present, edit.volumes, is_karpenters=edit.is_karpenters)
    changes = changes_in(("spec", "template", "metadata", "annotations"), present, values)
    loss = loss_by(edit.volumes, is_karpenters=edit.is_karpenters)
    risk = f"Restarts every pod. From then on any of them may be evicted. {loss}"
    return Draft(
        KIND,
        f"Let the pods of {workload.name} be evicted, for good",
        Effect("Its pods restart with the new mark, and no longer hold any node."),
        risk + " It has one replica, so it is down while that moves." * is_alone,
        (patch_of(view.world, workload, *changes),),
        workload,
    )
