from collections.abc import Iterator

from playbooks.controllers.scheduler.fit import requests_of, spelled
from playbooks.fixes.kinds.asg_tag import TagGroup
from playbooks.model import Pod
from playbooks.model.quantity import from_milli
from playbooks.model.selector import Requirement
from playbooks.rules import Found, Rank, Role, any_finding, rule, scopes
from playbooks.views.group.template import PREFIX, model_node
from playbooks.views.launch.candidates import Candidate
from playbooks.views.launch.pod import PodView


@rule("launch.template-mismatch", applies_to=scopes.POD_FITTING_NOWHERE, rank=Rank.NO_ROOM_TO_GROW + 1)
def template_mismatch(view: PodView) -> Iterator[Found]:
    """As far as the autoscaler knows, no group's next node has what a pending pod needs: its labels, its
    volume's zone, its affinity, spread and host ports, or room beside the DaemonSets.
    """
    pod, options = view.pod, view.candidates
    closest = min(options, key=_distance)
    if not (closest.unmet or closest.short or closest.constraints):
        return
    cause = _cause(closest)
    asked = requests_of(pod.spec)
    tags = tuple((f"{PREFIX}resources/{name}", from_milli(asked[name])) for name in closest.untold)
    node = model_node(closest.view)
    facts = _facts(pod, closest, cause) | {
        "tags": [f"{PREFIX}label/{each.key}" for each in closest.unmet]
        if cause == "unkept"
        else [key for key, _ in tags],
        "node": node.name if node else None,
        "groups": [each.view.group.name for each in options],
        "empty": [each.view.group.name for each in options if each.is_from_tags],
        "prefix": PREFIX,
    }
    yield Found(Role.HOLDS, facts, edits=[TagGroup(tags)] if cause == "untold" else [], about=closest.view)


@template_mismatch.also(scopes.POD_NEARLY_FITTING, unless=any_finding())
def untagged_labels(view: PodView) -> Iterator[Found]:
    """An empty group's real nodes would do, but the tags that the autoscaler goes by don't say so."""
    for option in (each for each in view.candidates if each.is_from_tags and each.unmet and not each.taints):
        proofs = [_proof(option, requirement) for requirement in option.unmet]
        if labels := [proof for proof in proofs if proof] if all(proofs) else []:
            tags = tuple((f"{PREFIX}label/{key}", value) for key, value, _ in labels)
            facts = _facts(view.pod, option, "untagged") | {
                "tags": dict(tags),
                "evidence": [each[2] for each in labels],
            }
            yield Found(Role.HOLDS, facts, edits=[TagGroup(tags)], about=option.view)


def _cause(option: Candidate) -> str:
    if not option.is_from_tags and _has_promised(option):
        return "unkept"
    if option.unmet:
        return "labels"
    if option.constraints:
        return "constraints"
    return "size" if option.is_too_small else "untold"


def _distance(option: Candidate) -> tuple[int, ...]:
    unmet = 0 if _has_promised(option) else len(option.unmet)
    is_certain = not option.is_from_tags and bool(unmet)
    return unmet, is_certain, len(option.taints), len(option.constraints), len(option.short)


def _has_promised(option: Candidate) -> bool:
    """Its node-template tags give the labels that the pod needs."""
    labels = {
        key.removeprefix(f"{PREFIX}label/"): v for key, v in option.view.group.tags.items() if key.startswith(PREFIX)
    }
    return bool(option.unmet) and all(each.key in labels and each.matches(labels) for each in option.unmet)


def _facts(pod: Pod, option: Candidate, cause: str) -> dict[str, object]:
    needs = [spelled(each) for each in option.unmet]
    return {
        "pod": pod.path,
        "cause": cause,
        "needs": needs,
        "short": list(option.short.values()),
        "constraints": option.constraints,
        "zones": option.view.group.availability_zones,
    }


def _proof(option: Candidate, requirement: Requirement) -> tuple[str, str, str] | None:
    """A label that meets the requirement, and what shows that the group's nodes get it."""
    key = requirement.key
    for node in option.view.cluster.nodes.values():
        if key in node.metadata.labels and requirement.matches(node.metadata.labels):
            return key, node.metadata.labels[key], f"its node {node.name} has it"
    for tag, value in option.view.group.tags.items():
        if (tag == key or tag.endswith(f"/{key}")) and requirement.matches({key: value}) and "/taint/" not in tag:
            return key, value, f"it has the tag {tag}={value}, which the autoscaler doesn't read"
    return None
