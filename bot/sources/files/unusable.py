"""What people save that holds no objects, and the command that saves the right thing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.sources.files.manifests import TEXT_KEYS, is_stored
from playbooks.model import kinds
from playbooks.model.steps import value_at

SAVE_OBJECTS = "save objects with: kubectl get hpa,deploy,sts,rs,pods -n NAMESPACE -o yaml"
SAVE_AWS = (
    "run it again with --output json and no --query, as in: aws autoscaling describe-auto-scaling-groups --output json"
)
_SAVE_USAGE = "save usage with: kubectl get --raw /apis/metrics.k8s.io/v1beta1/namespaces/NAMESPACE/pods"
_SAVE_NODES = "save objects with: kubectl get nodes,pods,deploy,ds,pdb,pvc,pv,events -A -o yaml"
_SAVE_GROUPS = "aws autoscaling describe-auto-scaling-groups --output json"
_SAVE_ACTIVITIES = "aws autoscaling describe-scaling-activities --max-items 100 --output json"
_SAVE_KARPENTER = (
    "save objects with: kubectl get nodes,nodepools,nodeclaims,pods,deploy,ds,pdb,pvc,pv,events -A -o yaml"
)
_SAVE_FOR = {
    **dict.fromkeys((kinds.NODE.name, kinds.POD.name), f"{_SAVE_NODES}, and the groups with: {_SAVE_GROUPS}"),
    **dict.fromkeys((kinds.NODE_POOL.name, kinds.NODE_CLAIM.name), _SAVE_KARPENTER),
    **dict.fromkeys((kinds.GROUP, kinds.INSTANCE), f"save the groups with: {_SAVE_GROUPS}, and: {_SAVE_ACTIVITIES}"),
    kinds.SCALED_OBJECT.name: SAVE_OBJECTS.replace("hpa,", "scaledobjects,hpa,"),
    kinds.ROLLOUT.name: SAVE_OBJECTS.replace("deploy,sts", "rollouts"),
}
_SAVE_STATUS = "save it with: kubectl -n kube-system get configmap cluster-autoscaler-status -o yaml"
_TABLE = r"(?:NAMESPACE|NAME|LAST SEEN|POD)"
_PLACEHOLDER = re.compile(r"\{\{|\$[{A-Za-z_]")
_FIGURES = re.compile(r"(min|max)?replicas|cpu|memory|average(utilization|value)|.*(percentage|seconds)", re.IGNORECASE)
_ERROR = (
    r"(?:Error from server|[Ee]rror: |Unable to connect to the server|The connection to the server|No resources found"
    r"|(?:aws: \[ERROR\]: )?An error occurred|Unable to locate credentials|You must specify a region|usage: aws"
    r"|Could not connect to the endpoint|(?:kubectl|aws)(?:\.exe)? : |.{0,40}(?:kubectl|aws): (?:command )?not found"
    r"|[EF]\d{4} .{0,40} memcache\.go)"
)


@dataclass(frozen=True)
class Unusable:
    what: str
    remedy: str

    def about(self, name: str) -> str:
        return f"{name} is {self.what}; {self.remedy}"


PLAIN_TEXT = Unusable("plain text, not YAML or JSON", SAVE_OBJECTS)
EMPTY = Unusable("empty, as a failed command leaves it", SAVE_OBJECTS)
BINARY = Unusable("not text", f"unpack it if it is an archive, or {SAVE_OBJECTS}")
HELM = Unusable("an unrendered Helm template", "render it with: helm template RELEASE CHART > rendered.yaml")
PLACEHOLDERS = Unusable("a template whose variables aren't filled in", f"use envsubst, or {SAVE_OBJECTS}")
ERROR = Unusable("an error message, not the command's output", f"mend its cause, then {SAVE_OBJECTS}")
_AWS_ERROR = Unusable("an error message from the AWS CLI", f"mend its cause, then {SAVE_AWS}")
QUERIED = Unusable("a part of an AWS reply", SAVE_AWS)
PATCH = Unusable("a patch: its HPA has no spec.scaleTargetRef", "render it with: kubectl kustomize FOLDER > all.yaml")
BUNDLE = Unusable("a bundle's manifest", "give the bundle to --from alone")
FOREIGN = Unusable("neither a Kubernetes object nor an AWS reply", f"{SAVE_OBJECTS}; for AWS, {SAVE_AWS}")

_OUTPUTS = (
    (rf"(?=.{{0,60}}(?:aws|An error occ|credentials|a region|endpoint URL)){_ERROR}", _AWS_ERROR),
    (_ERROR, ERROR),
    (r"Name: +cluster-autoscaler-status\s|Cluster-autoscaler status at", Unusable("the status as text", _SAVE_STATUS)),
    (r"Name: +\S+\s+Roles: ", Unusable("the output of kubectl describe", _SAVE_NODES)),
    (r"Name: +\S+\s+(?:Namespace|Labels|Priority): ", Unusable("the output of kubectl describe", SAVE_OBJECTS)),
    (rf"{_TABLE}\s[A-Z ]*CPU\(cores\)", Unusable("a table from kubectl top", _SAVE_USAGE)),
    (r"NAME\s+STATUS\s+ROLES", Unusable("a table from kubectl get", _SAVE_NODES)),
    (rf"{_TABLE}[ \t]+[A-Z]{{3}}", Unusable("a table from kubectl get: plain text, not YAML or JSON", SAVE_OBJECTS)),
    (r"-{10,}\s+\| +(?:Describe|Get)[A-Z]", Unusable("the AWS CLI's --output table", SAVE_AWS)),
    (r"(?:[A-Z]{8,}|i-[0-9a-f]{8,17})\t", Unusable("the AWS CLI's --output text", SAVE_AWS)),
)


def for_target(complaint: str, kind: str) -> str:
    """With the command that saves what a question about this kind needs. A file's own look can't tell that."""
    if kind not in _SAVE_FOR:
        return complaint
    return re.sub(f"{re.escape(SAVE_OBJECTS)}|{re.escape(_SAVE_NODES)}", _SAVE_FOR[kind], complaint, count=1)


def wrong_output(head: str) -> Unusable | None:
    """Goes by how the text starts."""
    start = head.lstrip()[:2000]
    return next((unusable for pattern, unusable in _OUTPUTS if re.match(pattern, start)), None)


def has_placeholder(document: object) -> bool:
    """Such a manifest is valid YAML. Elsewhere in one, braces and dollars may be meant as they stand."""
    return _is_manifest(document) and any(map(_PLACEHOLDER.search, _figures(value_at(document, ("spec",)))))


def is_hpa_patch(document: object) -> bool:
    is_hpa = _is_manifest(document) and value_at(document, ("kind",)) == "HorizontalPodAutoscaler"
    return is_hpa and not value_at(document, ("spec", "scaleTargetRef"))


def is_queried(document: object) -> bool:
    """A group or an instance outside its reply. What --query left out of it would pass for unset."""
    if isinstance(document, list):
        return any(map(is_queried, document))
    return isinstance(document, dict) and not document.keys().isdisjoint(("AutoScalingGroupName", "InstanceType"))


def template(head: str) -> Unusable | None:
    """Only for text that couldn't be used, and never for braces in a saved object: an annotation may hold them."""
    if re.search(r'^[ -]*"?(?:uid|resourceVersion)"?: ', head, re.MULTILINE):
        return None
    if re.search(r"\{\{-? *(?:[.$]|/\*|(?:if|include|range|with|template|toYaml|define|default|tpl) )", head):
        return HELM
    return PLACEHOLDERS if re.search(r"\{\{ ?\w|\{% |: \W?\$\{?[A-Za-z_]|<%", head) else None


def _is_manifest(document: object) -> bool:
    return isinstance(document, dict) and isinstance(document.get("metadata"), dict) and not is_stored(document)


def _figures(value: object, key: str = "") -> Iterator[str]:
    """The text that stands where numbers belong."""
    if isinstance(value, dict):
        skipped = (*TEXT_KEYS, "metadata")
        yield from (each for name, item in value.items() if name not in skipped for each in _figures(item, str(name)))
    elif isinstance(value, list):
        yield from (each for item in value for each in _figures(item))
    elif isinstance(value, str) and _FIGURES.fullmatch(key):
        yield value
