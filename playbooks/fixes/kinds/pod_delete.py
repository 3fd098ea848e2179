"""Deletes finished pods."""

from collections.abc import Sequence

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
from playbooks.fixes.prediction import predict
from playbooks.model import Pod, kinds
from playbooks.model.steps import DeletePod
from playbooks.views.workload.view import WorkloadView

MOST_PODS = 50  # each is named on the card


KIND = FixKind(
    name="pod.delete",
    does="It deletes up to 50 finished pods that hold the HPA's count or break its metric.",
    never="It never touches a pod that hasn't finished, and never forces a delete.",
    undoable=Undoable.NO,
    removes=removal.pods,
    needs=may("delete", kinds.POD),
)


class DeletePods(StoredEdit, frozen=True, tag="delete-pods"):
    names: tuple[str, ...]


@builds(DeletePods, on=WorkloadView)
def delete_pods(view: WorkloadView, edit: DeletePods) -> Draft:
    if view.pods is None:
        raise Refused("the pods can't be read")
    pods = [pod for pod in view.pods if pod.name in edit.names and not pod.is_terminating]
    if not pods:
        raise Refused("those pods are gone already")
    if len(pods) > MOST_PODS:
        raise Refused(f"one fix deletes at most {MOST_PODS} pods")
    if unfinished := [pod.name for pod in pods if not pod.is_finished]:
        raise Refused(f"{wording.names(unfinished)} has not finished")
    after = view.pass_with([pod for pod in view.pods if pod.name not in edit.names])
    return Draft(
        KIND,
        f"Delete {wording.plural(len(pods), 'finished pod')}",
        predict(after) if after else Effect("They are gone at once."),
        "Their logs go with them.",
        tuple(DeletePod(view.world.ref(pod), pod.metadata.uid) for pod in sorted(pods, key=lambda pod: pod.name)),
    )


def deleting(pods: Sequence[Pod]) -> DeletePods | None:
    """The edit that clears these pods, or as many as one fix may."""
    names = sorted(pod.name for pod in pods if pod.is_finished and not pod.is_terminating)
    return DeletePods(tuple(names[:MOST_PODS])) if names else None
