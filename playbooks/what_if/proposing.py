"""A what-if's changes as fixes. One that no kind of fix makes, or that its builder refuses, has none."""

from collections.abc import Iterator, Sequence

from playbooks.controllers.hpa.decision import Pass
from playbooks.fixes.build import build_for
from playbooks.fixes.kinds.hpa_remove_metric import RemoveMetric
from playbooks.fixes.kinds.hpa_set_behavior import SetWindow
from playbooks.fixes.kinds.hpa_set_bounds import RaiseMaximum, SetBounds
from playbooks.fixes.kinds.hpa_set_target import SetTarget
from playbooks.model.fix import Edit, Fix
from playbooks.model.metrics import Metric
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if.names import Knob
from playbooks.what_if.scenario import Scenario


def fixes_for(view: WorkloadView, metrics: Sequence[Metric], before: Pass, scenario: Scenario) -> tuple[Fix, ...]:
    built = (build_for(view, edit) for edit in _edits(metrics, before, scenario))
    return tuple(each for each in built if isinstance(each, Fix))


def _edits(metrics: Sequence[Metric], before: Pass, scenario: Scenario) -> Iterator[Edit]:
    for at, new in scenario.metrics.items():
        old = metrics[at].key
        yield RemoveMetric(old) if new is None else SetTarget(old, new.target_type, new.target, new.container)
    knobs = {knob: int(value) for knob, value in scenario.knobs.items()}
    if Knob.MINIMUM not in knobs and knobs.get(Knob.MAXIMUM, 0) > before.maximum:
        yield RaiseMaximum(knobs[Knob.MAXIMUM])
    elif Knob.MINIMUM in knobs or Knob.MAXIMUM in knobs:
        yield SetBounds(knobs.get(Knob.MINIMUM, before.minimum), knobs.get(Knob.MAXIMUM))
    if Knob.WINDOW in knobs:
        yield SetWindow(knobs[Knob.WINDOW])
