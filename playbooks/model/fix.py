"""A fix is data: what it does, what should follow, and how to tell. These are stored."""

from dataclasses import dataclass

from msgspec import Struct

from playbooks.model.kinds import Ref
from playbooks.model.steps import Change, Patch, Step, describe


class ReplicasAtMost(Struct, frozen=True, tag="replicas-at-most", tag_field="goal"):
    replicas: int


class ReplicasAtLeast(Struct, frozen=True, tag="replicas-at-least", tag_field="goal"):
    replicas: int


class KedaResumed(Struct, frozen=True, tag="keda-resumed", tag_field="goal"):
    pass


class InstancesGone(Struct, frozen=True, tag="instances-gone", tag_field="goal"):
    instances: tuple[str, ...]
    others: tuple[str, ...] | None = None  # the rest of the group, where no replacement may join them


class InstancesInService(Struct, frozen=True, tag="instances-in-service", tag_field="goal"):
    instances: tuple[str, ...]


class CapacityAtMost(Struct, frozen=True, tag="capacity-at-most", tag_field="goal"):
    capacity: int


class SettingsShow(Struct, frozen=True, tag="settings-show", tag_field="goal"):
    changes: tuple[Change, ...]


class AutoscalerRestarted(Struct, frozen=True, tag="autoscaler-restarted", tag_field="goal"):
    flag: str
    value: str | None


class NodesEmptied(Struct, frozen=True, tag="nodes-emptied", tag_field="goal"):
    nodes: tuple[str, ...]
    owners: tuple[Ref, ...] = ()  # which must have all their pods Ready again


WorkloadGoal = ReplicasAtMost | ReplicasAtLeast | KedaResumed
GroupGoal = InstancesGone | InstancesInService | CapacityAtMost | SettingsShow
Goal = WorkloadGoal | GroupGoal | AutoscalerRestarted | NodesEmptied


class Edit:
    """What someone may ask a fix to do. Each kind of fix declares its own."""

    __slots__ = ()


class FixRequest(Struct, frozen=True):
    """All that is needed to build a fix again from fresh reads."""

    target: Ref
    edit: Edit


class Effect(Struct, frozen=True):
    text: str
    done_when: Goal | None = None  # None: nothing will show now
    within_seconds: int = 0
    not_before_seconds: int = 0  # where something may yet undo it
    once_merged: Goal | None = None  # of a pull request, within the same seconds


class Removal(Struct, frozen=True):
    instances: int = 0  # or nodes
    pods: int = 0


class Fix(Struct, frozen=True):
    kind: str
    request: FixRequest
    summary: str
    effect: Effect
    risk: str
    steps: tuple[Step, ...]
    is_reversible: bool
    reverted_by: str = ""  # who will undo it, and where the same edit belongs
    fallback: tuple[Patch, ...] = ()  # made if the fix stops half-way, or its effect doesn't show

    @property
    def change(self) -> list[str]:
        undone = [line for step in self.fallback for line in describe(step)]
        return [
            *(line for step in self.steps for line in describe(step)),
            *(["if that stalls:", *undone] if undone else []),
        ]


@dataclass(frozen=True)
class Refusal:
    reason: str
    is_advice: bool = False  # the change would help, but someone has to make it elsewhere
    ends_in_edit: bool = False  # then it gets no full stop, which might be copied with the edit
