"""pod.delete"""

from collections.abc import Sequence

from playbooks import wording
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.prediction import predict
from playbooks.model.edits import DeletePods
from playbooks.model.fix import Effect
from playbooks.model.pods import Pod
from playbooks.model.steps import DeletePod
from playbooks.views.workload.view import WorkloadView

MOST_PODS = 50  # each is named on the card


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
        "pod.delete",
        f"Delete {wording.plural(len(pods), 'finished pod')}",
        predict(after) if after else Effect("They are gone at once."),
        "Their logs go with them.",
        tuple(DeletePod(view.world.ref(pod), pod.metadata.uid) for pod in sorted(pods, key=lambda pod: pod.name)),
        is_reversible=False,
    )


def deleting(pods: Sequence[Pod]) -> DeletePods | None:
    """The edit that clears these pods, or as many as one fix may."""
    names = sorted(pod.name for pod in pods if pod.is_finished and not pod.is_terminating)
    return DeletePods(tuple(names[:MOST_PODS])) if names else None
