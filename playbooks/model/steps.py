"""The closed set of writes that a fix can be made of. These are stored."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from playbooks.model import kinds
from playbooks.model.kinds import Ref
from playbooks.model.meta import Path
from playbooks.model.secrets import redact

GroupOperation = Literal[
    "UpdateAutoScalingGroup",
    "PutLifecycleHook",
    "ResumeProcesses",
    "SuspendProcesses",
    "CreateOrUpdateTags",
    "DeleteTags",
    "UpdateNodegroupConfig",
]
Request = tuple[str, str, dict[str, Any]]  # AWS's service, operation and parameters
OUR_LABELS = {"app.kubernetes.io/managed-by": "scalewhy"}
InstanceAction = Literal["CONTINUE", "ABANDON", "terminate", "terminate-and-decrement", "unprotect"]


def value_at(document: Any, path: Path) -> Any:
    try:
        for key in path:
            document = document[key]
    except (LookupError, TypeError):
        return None
    return document


def nested(path: Path, value: Any) -> Any:
    """The smallest document with this value at that path. A list in it has that one item."""
    for key in reversed(path):
        value = [value] if isinstance(key, int) else {key: value}
    return value


def pointer_to(path: Path) -> str:
    """As a JSON patch spells a path."""
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)


class Change(Struct, frozen=True):
    """None stands for a field that isn't set. Equal sides make a pure precondition."""

    path: Path
    before: Any
    after: Any

    @classmethod
    def setting(cls, document: dict[str, Any], path: Path, value: Any) -> "Change":
        """A JSON patch can't create parents, so the change starts at the first one missing."""
        while value is not None and len(path) > 1 and value_at(document, path[:-1]) is None:
            path, value = path[:-1], {path[-1]: value}
        return cls(path, value_at(document, path), value)

    def shows_in(self, document: Any) -> bool:
        found = value_at(document, self.path)
        # Removing a list item moves the next one into its place.
        return bool(found != self.before) if self.after is None else _contains(found, self.after)


class Patch(Struct, frozen=True, tag="patch", tag_field="step"):
    ref: Ref
    api_version: str
    uid: str
    changes: tuple[Change, ...]
    subresource: str = ""

    @property
    def operations(self) -> list[dict[str, Any]]:
        """A JSON patch that applies only while every `before` still holds."""
        tests, writes = [], []
        for change in self.changes:
            pointer = pointer_to(change.path)
            # A Scale leaves a count of zero out.
            before = None if self.subresource == "scale" and change.before == 0 else change.before
            tests.append({"op": "test", "path": pointer, "value": before})
            if change.after is None:
                writes.append({"op": "remove", "path": pointer})
            elif change.after != change.before:
                writes.append({"op": "add" if before is None else "replace", "path": pointer, "value": change.after})
        return tests + writes

    @property
    def lines(self) -> list[str]:
        return lines_of(self.changes)


class DeletePod(Struct, frozen=True, tag="delete-pod", tag_field="step"):
    ref: Ref
    uid: str


class EvictPod(Struct, frozen=True, tag="evict-pod", tag_field="step"):
    ref: Ref
    uid: str
    node: str


class CreateBudget(Struct, frozen=True, tag="create-budget", tag_field="step"):
    """The API server refuses a second object of one name, which is this step's precondition."""

    ref: Ref
    spec: dict[str, Any]
    uid: str = ""  # it has none yet

    @property
    def manifest(self) -> dict[str, Any]:
        metadata = {"name": self.ref.name, "namespace": self.ref.namespace, "labels": OUR_LABELS}
        return {"apiVersion": kinds.BUDGET.api_version, "kind": self.ref.kind, "metadata": metadata, "spec": self.spec}


class DeleteBudget(Struct, frozen=True, tag="delete-budget", tag_field="step"):
    """Takes a CreateBudget back. Its `uid` is filled in when the undo is proposed."""

    ref: Ref
    spec: dict[str, Any]
    uid: str = ""


class GroupCall(Struct, frozen=True, tag="group-call", tag_field="step"):
    """Changes a group's settings. AWS has no preconditions, so the fresh check before it is the only one."""

    ref: Ref
    uid: str  # the group's ARN, which differs for a new group of the same name
    operation: GroupOperation
    parameters: dict[str, Any]
    changes: tuple[Change, ...]  # to the document that `GroupView.settings` gives

    @property
    def request(self) -> Request:
        return "eks" if self.operation == "UpdateNodegroupConfig" else "autoscaling", self.operation, self.parameters


class InstanceCall(Struct, frozen=True, tag="instance-call", tag_field="step"):
    """Acts on one instance, and only while that is in `state`."""

    ref: Ref
    uid: str  # its group's ARN
    group: str
    state: str
    action: InstanceAction
    hook: str = ""
    may_be_replaced: bool = False
    saves_console: bool = False
    desired: int = 0  # the group's desired capacity when the card was made

    @property
    def ends_instance(self) -> bool:
        return (self.state, self.action) != ("Pending:Wait", "CONTINUE")

    @property
    def request(self) -> Request:
        group, instance = {"AutoScalingGroupName": self.group}, {"InstanceId": self.ref.name}
        if self.action == "unprotect":
            unprotected = {"InstanceIds": [self.ref.name], "ProtectedFromScaleIn": False}
            return "autoscaling", "SetInstanceProtection", {**group, **unprotected}
        if self.hook:
            answer = {"LifecycleHookName": self.hook, "LifecycleActionResult": self.action}
            return "autoscaling", "CompleteLifecycleAction", group | instance | answer
        decrement = {"ShouldDecrementDesiredCapacity": self.action == "terminate-and-decrement"}
        return "autoscaling", "TerminateInstanceInAutoScalingGroup", {**instance, **decrement}

    @property
    def line(self) -> str:
        what = {
            "unprotect": "ProtectedFromScaleIn: true → false",
            "terminate": "terminate",
            "terminate-and-decrement": "terminate, and lower the desired capacity by its share",
        }.get(self.action, f"answer hook {self.hook} with {self.action}")
        return f"{self.ref.name} ({self.state}): {what}"


class FileChange(Struct, frozen=True):
    """Only the lines that change, since the rest of a values file may hold secrets."""

    path: str  # in the repository
    digest: str  # of the file that it applies to
    diff: str  # unified, without context


class OpenPullRequest(Struct, frozen=True, tag="open-pull-request", tag_field="step"):
    """Pushes a new branch, and asks for it to be merged. The same change always has the same branch."""

    ref: Ref  # the object whose source it changes
    repository: str
    base: str
    branch: str
    files: tuple[FileChange, ...]
    awaited: tuple[Patch, ...]  # what the cluster shows once it has arrived
    uid: str = ""


ClusterStep = Patch | DeletePod | EvictPod | CreateBudget | DeleteBudget
Inverse = Patch | GroupCall | DeleteBudget  # a step that takes another back
AwsStep = GroupCall | InstanceCall
Step = ClusterStep | AwsStep | OpenPullRequest


def describe(step: Step) -> list[str]:
    """The exact change, as an approver reads it."""
    if isinstance(step, DeletePod | DeleteBudget):
        return [f"delete {step.ref}"]
    if isinstance(step, CreateBudget):
        return [f"create {step.ref}", *(f"  {line}" for line in _differences(("spec",), None, step.spec))]
    if isinstance(step, OpenPullRequest):
        diffs = (redact(line) for each in step.files for line in (each.path, *each.diff.splitlines()[2:]))
        return [f"pull request to {step.repository}, into {step.base}", *diffs]
    if isinstance(step, EvictPod):
        return [f"evict {step.ref}"]
    if isinstance(step, InstanceCall):
        return [step.line]
    through = " (through EKS)" if isinstance(step, GroupCall) and step.operation == "UpdateNodegroupConfig" else ""
    return [f"{step.ref}{through}", *(f"  {line}" for line in lines_of(step.changes))]


def lines_of(changes: Iterable[Change]) -> list[str]:
    return [line for change in changes for line in _differences(change.path, change.before, change.after)]


def _contains(found: Any, wanted: Any) -> bool:
    """Equality that allows for the defaults that the API server adds to a map."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return all(_contains(found.get(key), value) for key, value in wanted.items())
    return bool(found == wanted)


def _differences(path: Path, before: Any, after: Any) -> Iterator[str]:
    if before == after:
        return
    if isinstance(after, dict) and isinstance(before, dict | None):
        for key in sorted((before or {}) | after):
            yield from _differences((*path, key), (before or {}).get(key), after.get(key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _differences((*path, index), *pair)
    elif isinstance(before, list) and isinstance(after, list) and all(item in before for item in after):
        for index, item in enumerate(before):
            yield from _differences((*path, index), item, item if item in after else None)
    elif isinstance(before, list) and isinstance(after, list) and after[: len(before)] == before:
        for index in range(len(before), len(after)):
            yield from _differences((*path, index), None, after[index])
    else:
        where = "".join(f".{key}" if isinstance(key, str) and key.isalnum() else f"[{key}]" for key in path)
        old = "(not set)" if before is None else json.dumps(before, sort_keys=True, default=str)
        new = "(removed)" if after is None else json.dumps(after, sort_keys=True, default=str)
        yield f"{where.removeprefix('.')}: {old} → {new}"
