"""The answer for an HPA or a workload, followed to the nodes that its scale-in leaves."""

from collections.abc import Sequence
from dataclasses import replace

from playbooks import wording
from playbooks.controllers.hpa.descent import resting_count
from playbooks.judge.chain import hpa_link, links_below
from playbooks.judge.evidence import with_doubts
from playbooks.judge.node import first_cause
from playbooks.judge.pod import outlook_of
from playbooks.judge.registry import codes_of
from playbooks.judge.report import ranked, report, unknown
from playbooks.judge.running import as_notes, run, with_demotions
from playbooks.model import Ref, World
from playbooks.model.report import Finding, Link, Report, Role, Wants
from playbooks.rules import scopes
from playbooks.rules.hpa.load import load
from playbooks.rules.keda.active import active, is_made_up
from playbooks.rules.keda.cooldown import cooldown
from playbooks.rules.pods.removal_order import removal_order
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView
from playbooks.views.workload.arithmetic import metric_lines
from playbooks.views.workload.left_behind import LeftBehind, nodes_left_behind
from playbooks.views.workload.metric import MeasuredMetric, readings
from playbooks.views.workload.placement import PodPlacement
from playbooks.views.workload.removal_order import coming_counts, removed_first
from playbooks.views.workload.unstarted import UnstartedPods, unstarted_pods
from playbooks.views.workload.view import WorkloadView


def explain_workload(world: World, target: Ref, *, follows_nodes: bool) -> Report:
    view = WorkloadView(world, target)
    placement = PodPlacement(view)
    found = [*run(scopes.POD_PLACEMENT, placement), *_count_findings(view)]
    found = with_doubts(view, _with_unstarted_pods(view, found))
    doubt = _why_unexplained(view) if _is_count_unexplained(view, found) else ""
    is_fine = not doubt and min((each.role for each in found), default=Role.NOTE) is Role.EXPLAINS
    nodes = [
        NodeView(world, placement.nodes[name])
        for each in removal_order.among(found)
        for name in each.facts["spared_nodes"]
    ]
    if follows_nodes and is_fine and (nodes := nodes_left_behind(placement)):
        causes = [cause for node in nodes if (cause := first_cause(node))]
        found = run(scopes.LEFT_BEHIND, LeftBehind(placement, nodes, causes), found)
    links = _links(placement, nodes, follows_nodes) if nodes else []
    order = removed_first(view)
    names = None if order is None else [[pod.name for pod in tie] for tie in order]
    parts = [view.workload_ref.name, view.scaler_ref.name, *placement.by_node]
    otherwise, guess = unknown(_why_unexplained(view)), _estimate(view, found)
    answer = report(world, target, found, otherwise, doubt=doubt, going_by=guess, parts=parts, links=links)
    return _with_forecast(replace(answer, removed_first=names), view)


def _with_unstarted_pods(view: WorkloadView, found: list[Finding]) -> list[Finding]:
    pods = unstarted_pods(view)
    if not pods:
        return found
    # A node that is on its way may take the oldest and leave the newest.
    unbound, bound = ([pod for pod in pods if bool(pod.spec.node_name) is is_bound] for is_bound in (False, True))
    samples = {pod.name: pod for pod in (*unbound[:1], *unbound[-1:], *bound[:1])}.values()
    every = [each for pod in samples for each in outlook_of(PodView(view.world, pod)).found]
    causes = list({(e.code, e.role): e for e in reversed(every) if e.role is not Role.NOTE}.values())
    *_, shortage = run(scopes.UNSTARTED_PODS, UnstartedPods(view, pods, causes))
    told = [replace(each, headline=f"{shortage.headline} {each.headline}", wants=Wants.MORE) for each in causes]
    return with_demotions([*found, *told, shortage])


def _estimate(view: WorkloadView, found: Sequence[Finding]) -> str:
    """Where the answer is the replay's arithmetic, and its figures weren't measured."""
    first, next_pass = next(iter(ranked(found)), None), view.next_pass
    is_arithmetic = first is not None and first.code in codes_of((scopes.METRIC_LEVEL, scopes.METRIC_DISTORTION))
    is_estimate = next_pass is not None and any(
        each.is_estimate and each.metric.is_per_pod for each in next_pass.gauges
    )
    return "the averages in the HPA's status, since its pods weren't measured" if is_arithmetic and is_estimate else ""


def _count_findings(view: WorkloadView) -> list[Finding]:
    found = [each for measured in readings(view) if not is_made_up(measured) for each in _metric_findings(measured)]
    for scope in (scopes.HPA_SCALE_DOWN, scopes.HPA_BOUNDS, scopes.SCALED_OBJECT, scopes.WORKLOAD):
        found = run(scope, view, found)
    return found


def _metric_findings(measured: MeasuredMetric) -> list[Finding]:
    distortions = run(scopes.METRIC_DISTORTION, measured)
    if not measured.keeps_a_surplus:
        distortions = as_notes(distortions)
    symptoms = run(scopes.REAL_LOAD, measured, run(scopes.METRIC_LEVEL, measured, distortions))[len(distortions) :]
    # Where a distortion is the cause, mend that instead of the rounding that it leads to.
    return [*distortions, *(replace(each, fixes=()) if distortions else each for each in symptoms)]


def _with_forecast(answer: Report, view: WorkloadView) -> Report:
    if (next_pass := view.next_pass) is None:
        return answer
    forecast = next_pass.replicas
    settles_at = resting_count(next_pass) if forecast is not None and forecast <= next_pass.current else forecast
    return replace(answer, metrics=metric_lines(next_pass), forecast_replicas=forecast, settles_at=settles_at)


def _is_count_unexplained(view: WorkloadView, found: Sequence[Finding]) -> bool:
    """What wasn't read must not pass for fine or waiting."""
    if any(each.role is not Role.NOTE for rule in (load, cooldown, active) for each in rule.among(found)):
        return False
    if view.hpa is None and view.scaled_object is None:
        return view.chain.unseen_scalers is not None
    if view.is_idle_under_keda:
        return False
    return view.next_pass is None or view.next_pass.replicas is None


def _why_unexplained(view: WorkloadView) -> str:
    next_pass = view.next_pass
    missing = [gauge.metric.label for gauge in next_pass.gauges if gauge.reading is None] if next_pass else []
    if missing:
        reason = f"there is no value for {wording.names(missing)}"
    elif view.hpa is None:
        reason = "its HPA wasn't read" if view.scaled_object else "its autoscalers couldn't be read"
    elif view.replicas is None:
        reason = f"the HPA has no status, and {view.workload_ref} gives no count"
    else:
        reason = "nothing that was read explains its count"
    return f"Can't tell what holds {view.target.namespace}/{view.target.name}: {reason}."


def _links(placement: PodPlacement, nodes: Sequence[NodeView], follows_nodes: bool) -> list[Link]:
    view, counts = placement.view, coming_counts(placement.view)
    pods = f"{wording.plural(len(placement.pods), 'pod')} on {wording.plural(len(placement.by_node), 'node')}"
    return [
        *([hpa_link(view.hpa, view.replicas)] if view.hpa else []),
        Link("pods", f"{pods}, going to {counts[-1]}" if counts else pods),
        Link("nodes", f"{wording.plural(len(nodes), 'node')} left occupied"),
        *(links_below(nodes) if follows_nodes else []),
    ]
