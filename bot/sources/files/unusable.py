"""What people save that holds no objects, and the command that saves the right thing."""

import re
from dataclasses import dataclass

from playbooks.model.steps import value_at

SAVE_OBJECTS = "save objects with: kubectl get hpa,deploy,sts,rs,pods -n NAMESPACE -o yaml"
SAVE_AWS = (
    "run it again with --output json and no --query, as in: aws autoscaling describe-auto-scaling-groups --output json"
)
_SAVE_USAGE = "save usage with: kubectl get --raw /apis/metrics.k8s.io/v1beta1/namespaces/NAMESPACE/pods"
_SAVE_NODES = "save objects with: kubectl get nodes,pods,deploy,ds,pdb,pvc,pv,events -A -o yaml"
_SAVE_STATUS = "save it with: kubectl -n kube-system get configmap cluster-autoscaler-status -o yaml"
_TABLE = r"(?:NAMESPACE|NAME|LAST SEEN|POD)"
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


def wrong_output(head: str) -> Unusable | None:
    """Goes by how the text starts."""
    start = head.lstrip()[:2000]
    return next((unusable for pattern, unusable in _OUTPUTS if re.match(pattern, start)), None)


def has_placeholder(document: object) -> bool:
    """Such a manifest is valid YAML. Elsewhere in one, braces and dollars may be meant as they stand."""
    if not isinstance(document, dict) or not isinstance(metadata := document.get("metadata"), dict):
        return False
    if "uid" in metadata or "resourceVersion" in metadata:
        return False
    numbers = (value_at(document, ("spec", key)) for key in ("replicas", "minReplicas", "maxReplicas"))
    return any(isinstance(each, str) and re.search(r"\{\{|\$[{A-Za-z_]", each) for each in numbers)


def template(head: str) -> Unusable | None:
    """Only for text that couldn't be used, and never for braces in a saved object: an annotation may hold them."""
    if re.search(r'^[ -]*"?(?:uid|resourceVersion)"?: ', head, re.MULTILINE):
        return None
    if re.search(r"\{\{-? *(?:[.$]|/\*|(?:if|include|range|with|template|toYaml|define|default|tpl) )", head):
        return HELM
    return PLACEHOLDERS if re.search(r"\{\{ ?\w|\{% |: \W?\$\{?[A-Za-z_]|<%", head) else None
