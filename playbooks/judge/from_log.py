"""The answer for a node or a pod that wasn't saved, but that a saved log speaks of."""

import re

from playbooks import wording
from playbooks.judge.evidence import with_doubts
from playbooks.judge.report import report, unknown
from playbooks.judge.running import run
from playbooks.model import Node, Pod, Ref, Unread, World, kinds
from playbooks.model.cluster import NodeStatus
from playbooks.model.karpenter import POOL_LABEL
from playbooks.model.meta import Condition, Metadata
from playbooks.model.report import Report
from playbooks.model.unread import Gap
from playbooks.rules import scopes
from playbooks.views.autoscaler.logs import mentions
from playbooks.views.launch.pod import PodView
from playbooks.views.node.view import NodeView


def logged_target(world: World, kind: str, namespace: str, name: str) -> Ref | None:
    """An empty kind or namespace matches any."""
    if not world.is_partial or kind not in ("", kinds.NODE.name, kinds.POD.name):
        return None
    text = "\n".join(line.message for line in world.autoscaler_log(None, "") if name in line.text)
    as_pod = re.search(rf"Pod[ =]({re.escape(namespace) or '[a-z0-9-]+'})/{re.escape(name)}(?![\w.-])", text)
    if as_pod and kind != kinds.NODE.name:
        return Ref(world.cluster, kinds.POD.name, as_pod[1], name)
    as_node = re.search(rf"(?:^|[Nn]ode[ =]|Skipp\w+ )\"?{re.escape(name)}(?![\w-]|\.\w)", text, re.MULTILINE)
    return Ref(world.cluster, kinds.NODE.name, "", name) if as_node and kind != kinds.POD.name else None


def explain_from_log(world: World, target: Ref) -> Report:
    """Only the rules that read the log are run, on an object that has nothing but its name."""
    lines = [line for line in world.autoscaler_log(None, "") if mentions(line.message, target.path)]
    is_karpenters = lines[-1].is_karpenters
    world.lacks(Unread(str(target), "not in these files", Gap.NOT_SAVED, "the object itself"))
    view: NodeView | PodView
    if target.kind == kinds.POD.name:
        view = PodView(world, Pod(metadata=Metadata(target.name, target.namespace)))
        found = run(scopes.KARPENTER_FOR_POD if is_karpenters else scopes.PENDING_POD, view)
    else:
        metadata = Metadata(target.name, labels={POOL_LABEL: ""} if is_karpenters else {})
        view = NodeView(world, Node(metadata=metadata, status=NodeStatus(conditions=(Condition("Ready", "True"),))))
        found = run(scopes.KARPENTER_ITSELF if is_karpenters else scopes.UNDER_CLUSTER_AUTOSCALER, view)
        found = found or run(scopes.LOGGED_NODE, view)
    last = (
        f"Its last line about it, at {wording.moment(lines[-1].time, world.now)}: {wording.quoted(lines[-1].message)}"
    )
    otherwise = unknown(f"Can't tell what holds {target.path} from the log alone.")
    return report(world, target, with_doubts(view, found), otherwise, going_by="the log alone", overview=[last])
