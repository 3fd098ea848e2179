from collections.abc import Iterator, Sequence

from playbooks.groups.findings import finding
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.views.launch.candidates import Candidate


def taint(pod: Pod, options: Sequence[Candidate]) -> Iterator[Finding]:
    """The groups that the pod selects have a taint that it doesn't tolerate."""
    selected = [each for each in options if each.taints and not each.unmet and not each.is_too_small]
    for option in sorted(selected, key=lambda each: (len(each.short), len(each.taints)))[:1]:
        tolerations = [
            {"key": each.key, "effect": each.effect} | ({"value": each.value} if each.value else {"operator": "Exists"})
            for each in option.taints
        ]
        facts = {
            "pod": pod.path,
            "taints": [str(each) for each in option.taints],
            "tolerations": tolerations,
            "is_from_tags": option.is_from_tags,
        }
        yield finding(option.view, "launch.taint", Role.HOLDS, facts)
