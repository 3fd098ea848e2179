from collections.abc import Iterator
from dataclasses import replace

from playbooks.controllers import cluster_autoscaler
from playbooks.controllers.scheduler.fit import requests_of, size
from playbooks.controllers.scheduler.layout import Stranded
from playbooks.fixes.kinds.autoscaler_set_flag import SetFlag
from playbooks.model.fix import Edit
from playbooks.rules import Found, Rank, Role, hides, rule, scopes
from playbooks.rules.node.options import option_edit
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD, Option
from playbooks.views.evidence.of_nodes import OVER_THRESHOLD, latest_verdict
from playbooks.views.node.view import NodeView

SURELY_NEEDED = 75


@rule(
    "node.utilization",
    applies_to=scopes.UNDER_CLUSTER_AUTOSCALER,
    rank=Rank.KEPT_BY_CONTROLLER + 5,
    supersedes=[hides("node.no-room", when=Role.EXPLAINS)],
)
def utilization(view: NodeView) -> Iterator[Found]:
    """The node's requests are over the autoscaler's threshold. That is fine if the workloads' own requests are over
    50%, and held if overhead or a setting puts it there.
    """
    figure, rules = view.utilization, view.options.rules
    threshold = view.options.threshold(view.node)
    if rules.allows(figure.share, threshold.value):
        return
    shares = {pod.path: requests_of(pod.spec)[figure.resource] for pod in view.counted}
    overhead = [pod.path for pod in view.counted if not cluster_autoscaler.is_movable(pod) and shares[pod.path]]
    facts = {
        "resource": figure.resource,
        "requested": size(figure.resource, figure.requested),
        "allocatable": size(figure.resource, figure.allocatable),
        "percent": round(figure.share * 100),
        "own_percent": round(figure.own_share * 100),
        "threshold": round(threshold.value * 100),
        "setting": threshold.name,
        "is_lowered": threshold.value < DEFAULT_THRESHOLD and rules.allows(figure.share, DEFAULT_THRESHOLD),
        "is_equal": figure.share == threshold.value,
        "is_gpu_node": view.is_gpu_node,
        "largest": [
            f"{path} ({size(figure.resource, shares[path])})"
            for path in sorted(shares, key=lambda p: -shares[p])[:3]
            if shares[path]
        ],
        "has_overhead": bool(overhead),
    }
    is_load = view.is_needed
    edits = [] if is_load or isinstance(view.destinations, Stranded) else _remedies(view, threshold)
    facts["is_ready"] = view.node.is_ready
    yield Found(Role.EXPLAINS if is_load else Role.HOLDS, facts, edits=edits)


@utilization.also(scopes.LOGGED_NODE, template="node/utilization_logged.jinja")
def as_logged(view: NodeView) -> Iterator[Found]:
    """The log doesn't tell DaemonSets from workloads, so only a node well over the threshold is called needed."""
    line = latest_verdict(view)
    if line and (found := OVER_THRESHOLD.search(line.message)) and float(found[1]) >= SURELY_NEEDED:
        yield Found(Role.EXPLAINS, {"percent": round(float(found[1])), "line": line.message})


def _remedies(view: NodeView, threshold: Option) -> list[Edit]:
    """Only a setting that gets this node under the threshold."""
    rules = view.options.rules

    def share(under: cluster_autoscaler.ScaleDownFlags = rules) -> float:
        return cluster_autoscaler.utilization(view.node, view.counted, under).share

    if threshold.value < DEFAULT_THRESHOLD and rules.allows(share(), DEFAULT_THRESHOLD):
        return [option_edit(threshold, str(DEFAULT_THRESHOLD))]
    if rules.allows(share(replace(rules, ignores_daemons=True)), threshold.value):
        return [option_edit(view.options.ignores_daemons, "true")]
    if rules.allows(share(replace(rules, ignores_mirrors=True)), threshold.value):
        return [SetFlag("ignore-mirror-pods-utilization", "true")]
    is_on_the_line = share() == threshold.value
    return [option_edit(threshold, f"{threshold.value + 0.01:g}")] if is_on_the_line else []
