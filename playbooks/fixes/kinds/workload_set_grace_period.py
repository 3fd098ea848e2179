"""Changes how long a workload's pods may take to stop."""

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
from playbooks.fixes.safety.restarts import restartable
from playbooks.model import kinds
from playbooks.model.steps import Change
from playbooks.views.workload.activity import still_working
from playbooks.views.workload.view import WorkloadView

KIND = FixKind(
    name="workload.set-grace-period",
    does="It cuts a grace period of over 5 minutes to 60 seconds, which restarts the pods. It is offered when "
    "terminating pods have been measured idle after more than a minute.",
    never="It never acts during a rollout, or where the strategy would stop every pod at once.",
    undoable=Undoable.YES,
    removes=removal.nothing,
    needs=may("patch", *kinds.SCALABLE),
)


class SetGracePeriod(StoredEdit, frozen=True, tag="set-grace-period"):
    seconds: int


@builds(SetGracePeriod, on=WorkloadView)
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
        KIND,
        f"Set the grace period to {limit}",
        Effect(f"Pods created from now on go within {limit}. Today's pods keep their old grace period."),
        f"Restarts every pod. {risk}",
        (patch_of(view.world, workload, change),),
        workload,
    )
