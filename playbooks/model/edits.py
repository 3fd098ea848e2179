"""What someone may ask a fix to do. These are stored, so tags and fields keep their meaning."""

from typing import Literal

from msgspec import Struct

from playbooks.model.metrics import TargetType
from playbooks.model.steps import GroupCall, Patch


class _Edit(Struct, frozen=True, tag_field="edit"):
    pass


class SetBounds(_Edit, frozen=True, tag="set-bounds"):
    minimum: int
    maximum: int | None = None  # None leaves it as it is


class SetTarget(_Edit, frozen=True, tag="set-target"):
    metric: str  # Metric.key
    target_type: TargetType
    target: int
    container: str = ""


class RemoveMetric(_Edit, frozen=True, tag="remove-metric"):
    metric: str


class SetWindow(_Edit, frozen=True, tag="set-window"):
    seconds: int


class SetPace(_Edit, frozen=True, tag="set-pace"):
    percent: int
    period_seconds: int


class EnableScaleDown(_Edit, frozen=True, tag="enable-scale-down"):
    pass


class RemoveKedaMarks(_Edit, frozen=True, tag="remove-keda-marks"):
    annotations: tuple[str, ...]


class SetCooldown(_Edit, frozen=True, tag="set-cooldown"):
    seconds: int


class SetActivation(_Edit, frozen=True, tag="set-activation"):
    metric: str
    threshold: int  # in whole units


class IdleCountAsMinimum(_Edit, frozen=True, tag="idle-count-as-minimum"):
    pass


class Scale(_Edit, frozen=True, tag="scale"):
    replicas: int


class SetGracePeriod(_Edit, frozen=True, tag="set-grace-period"):
    seconds: int


class DeletePods(_Edit, frozen=True, tag="delete-pods"):
    names: tuple[str, ...]


class SetTimer(_Edit, frozen=True, tag="set-timer"):
    """One of the timers that a boot runs against. Others that must agree move with it."""

    timer: Literal["grace", "warmup", "hook", "provision"]
    seconds: int
    boot_seconds: int = 0  # what it was sized from, if anything
    is_guess: bool = False  # that boot never finished
    hook: str = ""


class AnswerHooks(_Edit, frozen=True, tag="answer-hooks"):
    instances: tuple[str, ...]
    state: str  # the wait that they were seen in
    result: Literal["CONTINUE", "ABANDON"]
    replacements: int = 0  # the most that may launch as a result


class TerminateInstances(_Edit, frozen=True, tag="terminate-instances"):
    instances: tuple[str, ...]
    state: str
    decrement: bool


class ClearProtection(_Edit, frozen=True, tag="clear-protection"):
    instances: tuple[str, ...]


class ResumeProcess(_Edit, frozen=True, tag="resume-process"):
    process: str


class SetCapacity(_Edit, frozen=True, tag="set-capacity"):
    size: Literal["minimum", "maximum", "desired"]
    value: int


class TagGroup(_Edit, frozen=True, tag="tag-group"):
    tags: tuple[tuple[str, str], ...]


class SetFlag(_Edit, frozen=True, tag="set-flag"):
    flag: str  # Cluster Autoscaler's, without its dashes
    value: str | None  # None removes it


class SetDeletionCost(_Edit, frozen=True, tag="set-deletion-cost"):
    pods: tuple[str, ...]  # to go first; our costs on all others are cleared


class PreferNodes(_Edit, frozen=True, tag="prefer-nodes"):
    key: str
    value: str


class AllowEviction(_Edit, frozen=True, tag="allow-eviction"):
    volumes: tuple[str, ...] = ()  # only these are declared safe to lose, if any are named
    is_karpenters: bool = False


class UnmarkNode(_Edit, frozen=True, tag="unmark-node"):
    annotation: str


class DrainNodes(_Edit, frozen=True, tag="drain-nodes"):
    nodes: tuple[str, ...]


class LabelNodes(_Edit, frozen=True, tag="label-nodes"):
    key: str
    values: tuple[tuple[str, str], ...]  # each node and its value
    of_group: str = ""  # the value for future nodes, where the target is a group


class Undo(_Edit, frozen=True, tag="undo"):
    kind: str  # of the fix that it takes back
    summary: str
    steps: tuple[Patch | GroupCall, ...]


WorkloadEdit = (
    SetBounds
    | SetTarget
    | RemoveMetric
    | SetWindow
    | SetPace
    | EnableScaleDown
    | RemoveKedaMarks
    | SetCooldown
    | SetActivation
    | IdleCountAsMinimum
    | Scale
    | SetGracePeriod
    | DeletePods
    | SetDeletionCost
    | PreferNodes
)
GroupEdit = SetTimer | AnswerHooks | TerminateInstances | ClearProtection | ResumeProcess | SetCapacity | TagGroup
Edit = WorkloadEdit | GroupEdit | SetFlag | AllowEviction | UnmarkNode | DrainNodes | LabelNodes | Undo
