from collections.abc import Iterator, Sequence

from playbooks.fleet.template import PREFIX
from playbooks.groups.findings import finding
from playbooks.launch.candidates import Candidate
from playbooks.model.edits import TagGroup
from playbooks.model.pods import Pod
from playbooks.model.report import Finding, Role
from playbooks.model.selector import Requirement
from playbooks.replay.fit import spelled

CODE = "launch.template-mismatch"
_FROM_THE_TYPE = ("cpu", "memory", "nvidia.com/gpu", "pods")


def untagged_labels(pod: Pod, options: Sequence[Candidate]) -> Iterator[Finding]:
    """An empty group's real nodes would do, but the tags that the autoscaler goes by don't say so."""
    for option in (each for each in options if each.is_from_tags and each.unmet and not each.taints):
        proofs = [_proof(option, requirement) for requirement in option.unmet]
        if labels := [proof for proof in proofs if proof] if all(proofs) else []:
            tags = tuple((f"{PREFIX}label/{key}", value) for key, value, _ in labels)
            facts = _facts(pod, option, "untagged") | {"tags": dict(tags), "evidence": [each[2] for each in labels]}
            yield finding(option.view, CODE, Role.HOLDS, facts, edits=[TagGroup(tags)])


def template_mismatch(pod: Pod, options: Sequence[Candidate]) -> Iterator[Finding]:
    """No group's next node has the labels or the size that the pod needs. Names the one that comes closest."""
    closest = min(options, key=lambda each: (len(each.unmet), not each.is_from_tags, len(each.taints), len(each.short)))
    if not closest.unmet and not closest.short:
        return
    untold = [name for name in closest.short if closest.is_from_tags and name not in _FROM_THE_TYPE]
    cause = "labels" if closest.unmet else "untold" if untold else "size"
    facts = _facts(pod, closest, cause) | {
        "tags": [f"{PREFIX}resources/{name}" for name in untold],
        "groups": [each.view.group.name for each in options],
        "empty": [each.view.group.name for each in options if each.is_from_tags],
        "prefix": PREFIX,
    }
    yield finding(closest.view, CODE, Role.HOLDS, facts)


def _facts(pod: Pod, option: Candidate, cause: str) -> dict[str, object]:
    needs = [spelled(each) for each in option.unmet]
    return {"pod": pod.path, "cause": cause, "needs": needs, "short": list(option.short.values())}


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
