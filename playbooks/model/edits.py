"""What someone may ask a fix to do. These are stored, so tags and fields keep their meaning."""

from msgspec import Struct

from playbooks.model.metrics import TargetType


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


Edit = (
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
)
