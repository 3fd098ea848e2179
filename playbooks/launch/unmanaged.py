from collections.abc import Iterator

from playbooks.groups.findings import finding
from playbooks.model.edits import TagGroup
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.views.autoscaler.view import Autoscaler
from playbooks.views.group.view import GroupView


def unmanaged(pod: Pod, view: GroupView, autoscaler: Autoscaler) -> Iterator[Finding]:
    """The pod fits a group that the autoscaler doesn't look at."""
    missing = {key: value or "true" for key, value in autoscaler.missing_tags(view.group).items()}
    edits = [TagGroup(tuple(missing.items()))] if missing else []
    yield finding(view, "launch.unmanaged", Role.HOLDS, {"pod": pod.path, "missing": list(missing)}, edits=edits)
