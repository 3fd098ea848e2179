"""A target's pods and nodes, one a line."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks import wording
from playbooks.digest.extent import Extent
from playbooks.judge.node import explain_node
from playbooks.model import Pod
from playbooks.model.report import Report

MOST_NODES = 10


@dataclass(frozen=True)
class PodList:
    headline: str
    rows: Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class NodeList:
    headline: str
    reports: list[Report]


def pod_list(extent: Extent, report: Report) -> PodList:
    """A workload's come in the order that scale-in takes them."""
    name, pods, order = extent.target.path, extent.pods, report.removed_first or ()
    if not pods:
        return PodList(f"No pods of {name} {_or_unread(extent)}", [])
    turns: dict[str, tuple[int, str]] = {}
    taken = 0
    for tie in order:
        turns |= dict.fromkeys(tie, (taken, f"{taken + 1}{f'–{taken + len(tie)}' * (len(tie) > 1)}"))
        taken += len(tie)
    pods = sorted(pods, key=lambda pod: (turns.get(pod.name, (taken,))[0], pod.path))
    rows = [(turns.get(pod.name, (0, ""))[1], *_cells(extent, pod)) for pod in pods]
    nodes = wording.plural(len({pod.spec.node_name for pod in pods} - {""}), "node")
    first = f" {_first(order[0])}" if order and len(pods) > 1 else ""
    headline = f"{name} has {wording.plural(len(pods), 'pod')} on {nodes}.{first}"
    table = [("goes", "pod", "node", "state"), *rows]
    return PodList(headline, table if order else [row[1:] for row in table])


def node_list(extent: Extent) -> NodeList:
    name, views = extent.target.path, extent.nodes
    if not views:
        return NodeList(f"No nodes of {name} {_or_unread(extent)}", [])
    emptiest = sorted(views, key=lambda view: len(view.work))[:MOST_NODES]
    verb = "runs on" if extent.target.namespace else "has"
    cut = f" These are the {MOST_NODES} with the fewest pods." * (len(views) > MOST_NODES)
    return NodeList(f"{name} {verb} {wording.plural(len(views), 'node')}.{cut}", [*map(explain_node, emptiest)])


def _or_unread(extent: Extent) -> str:
    return "could be read." if any(each.is_failure for each in extent.world.unread) else "exist now."


def _first(tie: Sequence[str]) -> str:
    return f"Scale-in takes {tie[0]} first." if len(tie) == 1 else f"Chance decides which of {len(tie)} goes first."


def _cells(extent: Extent, pod: Pod) -> tuple[str, str, str]:
    running = "Ready" if pod.is_ready else pod.trouble
    state = "Terminating" if pod.is_terminating else running
    return pod.name if extent.target.namespace else pod.path, pod.spec.node_name or "none", state
