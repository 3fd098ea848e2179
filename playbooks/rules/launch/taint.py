import re
from collections.abc import Iterator

from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.launch.pod import AT_MAXIMUM, PodView


@rule("launch.taint", applies_to=scopes.POD_NEARLY_FITTING, rank=Rank.NO_ROOM_TO_GROW + 2, unless=any_finding())
def taint(view: PodView) -> Iterator[Found]:
    """A pending pod doesn't tolerate the taint of the group that it selects."""
    selected = [
        each for each in view.candidates if each.taints and not (each.unmet or each.is_too_small or each.constraints)
    ]
    if any(not each.taints and not each.unmet for each in view.candidates) and not _selects_a_group(view):
        return  # it is meant for that other group, and something else keeps it out
    for option in sorted(selected, key=lambda each: (len(each.short), len(each.taints)))[:1]:
        tolerations = [
            {"key": each.key, "effect": each.effect} | ({"value": each.value} if each.value else {"operator": "Exists"})
            for each in option.taints
        ]
        facts = {
            "pod": view.pod.path,
            "taints": [str(each) for each in option.taints],
            "tolerations": tolerations,
            "is_from_tags": option.is_from_tags,
        }
        yield Found(Role.HOLDS, facts, about=option.view)


@taint.also(scopes.POD_WITHOUT_GROUPS, unless=any_finding())
def as_reported(view: PodView) -> Iterator[Found]:
    taints = re.findall(r"untolerated taint \{([^}]*)\}", view.autoscalers_refusal)
    # A group at its maximum is skipped unexamined, and may be the one that the pod is meant for.
    if taints and AT_MAXIMUM not in view.autoscalers_refusal:
        yield Found(Role.HOLDS, {"pod": view.pod.path, "said": view.autoscalers_refusal, "taints": taints})


def _selects_a_group(view: PodView) -> bool:
    return bool(view.pod.spec.node_selector or view.pod.spec.affinity.node_affinity.required)
