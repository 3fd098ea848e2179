"""Replays an HPA as it is and as it would be, and says how the two differ."""

import math
from collections.abc import Sequence

from playbooks import wording
from playbooks.controllers.hpa.decision import Pass
from playbooks.controllers.hpa.descent import SYNC_SECONDS
from playbooks.model import Hpa, Ref, World
from playbooks.model.past import Span
from playbooks.views.workload.arithmetic import metric_lines
from playbooks.views.workload.backtest import Backtest, Trial, try_on
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if import remarks
from playbooks.what_if.changed import changed_pass, is_resized
from playbooks.what_if.changes import changes_of
from playbooks.what_if.course import Course, course_of, scale_up_rules
from playbooks.what_if.names import Knob
from playbooks.what_if.outcome import Outcome, Unanswerable
from playbooks.what_if.proposing import fixes_for
from playbooks.what_if.release import releases
from playbooks.what_if.scenario import Scenario, read_scenario


def suppose(world: World, target: Ref, settings: Sequence[str], span: Span | None = None) -> Outcome:
    view = WorkloadView(world, target)
    hpa, before = _working_hpa(view)
    scenario = read_scenario(view, before, hpa.metrics, settings)
    after = changed_pass(view, before, scenario)
    course, otherwise = course_of(view, after, scenario), course_of(view, before, Scenario())
    changes = changes_of(view, hpa, before, scenario)

    awaits_rollout = not course.is_kedas and any(is_resized(gauge.metric, scenario) for gauge in after.gauges)
    estimated = [gauge.metric.label for gauge in after.gauges if gauge.is_estimate and gauge.propose(after.standing)]
    doubts = list(remarks.doubts(view))
    if course.is_kedas:
        estimated = doubts = []
    if course.replicas is None:
        answer = f"there is no telling where {target.path} would settle"
    else:
        movement = _movement(before.current, course, awaits_rollout)
        hedge = "probably " if estimated else ""
        if doubts:
            hedge = "in theory "
        answer = f"{target.path} would {hedge}{movement}"
    is_held = course.replicas == before.current and not course.is_kedas
    said = (
        *doubts,
        _without(before.current, otherwise, course),
        *(releases(view, before, after, scenario) if is_held else ()),
        *remarks.of_unmeasured(after),
        *remarks.of_the_way(after, course),
        *remarks.of_failures(view, before, after, scenario),
        *remarks.of_requests(view, after, scenario),
        *remarks.of_settings(view, scenario),
        *([f"Estimated from the HPA's status: {wording.names(estimated)}."] if estimated else ()),
    )
    tried = _backtest(view, after, scenario, span) if span else None
    return Outcome(
        target,
        f"With {wording.names([each.phrase for each in changes])}, {answer}: {course.reason}.",
        tuple(each.line for each in changes),
        () if course.is_kedas else metric_lines(after),
        said,
        before.current,
        course.replicas,
        None if awaits_rollout else _seconds(course),
        tuple(world.unread),
        world.place,
        fixes=fixes_for(view, hpa.metrics, before, scenario),
        backtest=tried,
    )


def _backtest(view: WorkloadView, after: Pass, scenario: Scenario, span: Span) -> Backtest | str:
    """Or why there is none."""
    past = view.world.past(view.scaler_ref, span)
    if past is None:
        return "nothing is on record for that time"
    if scenario.requests and any(gauge.reading is None for gauge in after.gauges):
        return "a new request can't be tried without the pods' present figures"
    stops_idling = bool(scenario.knobs.get(Knob.MINIMUM))
    return try_on(view, Trial(after, scale_up_rules(view, scenario), stops_idling=stops_idling), past)


def _working_hpa(view: WorkloadView) -> tuple[Hpa, Pass]:
    hpa, owner, name = view.hpa, view.scaled_object, view.target.path
    if hpa is None:
        if unseen := view.chain.unseen_scalers:
            raise Unanswerable(f"Can't tell whether {name} has an HPA: {unseen.reason}.", is_outage=True)
        if owner and owner.is_frozen:
            raise Unanswerable(f"ScaledObject {owner.name} is paused, so there is no HPA to replay.")
        if owner:
            raise Unanswerable(f"The HPA of ScaledObject {owner.name} wasn't found, so there is nothing to replay.")
        raise Unanswerable(f"{name} has no HPA{' in these files' * view.world.is_partial}, so nothing scales it.")
    if view.is_target_missing:
        raise Unanswerable(f"The HPA can't find its target, {view.workload_ref}, so no setting would matter.")
    if view.next_pass is None:
        raise Unanswerable(f"No count to start from: the HPA has no status, and {view.workload_ref} gives none.")
    return hpa, view.next_pass


def _seconds(course: Course) -> int | None:
    if course.replicas is None or not course.steps:
        return None
    return max(SYNC_SECONDS, math.ceil(course.steps[-1].after_seconds))


def _movement(now: int, course: Course, awaits_rollout: bool = False) -> str:
    seconds = _seconds(course)
    if course.replicas is None or seconds is None:
        return f"stay at {wording.replicas(now)}"
    when = "after the rollout" if awaits_rollout else f"within about {wording.span(seconds)}"
    return f"{'grow' if course.replicas > now else 'shrink'} from {now} to {wording.replicas(course.replicas)} {when}"


def _without(now: int, otherwise: Course, course: Course) -> str:
    if otherwise.replicas is None:
        return f"Without the change there is no telling{' either' * (course.replicas is None)}: {otherwise.reason}."
    also = "also " if otherwise.replicas == course.replicas else ""
    return f"Without the change it would {also}{_movement(now, otherwise)}."
