"""Changes the timers that a boot runs against. They share a module because they must move together."""

from dataclasses import replace
from typing import Literal

from msgspec import structs

from playbooks import wording
from playbooks.fixes import (
    AwsAction,
    Draft,
    FixKind,
    Refused,
    StoredEdit,
    Undoable,
    builds,
    removal,
)
from playbooks.fixes.group_calls import for_the_future, group_call, update
from playbooks.fixes.kinds.autoscaler_set_flag import RESTART, SetFlag, set_flag
from playbooks.model import LAUNCH_WAIT, or_empty
from playbooks.views.autoscaler.view import PROVISION_TIME
from playbooks.views.group.view import GroupView
from playbooks.views.launch.boot_time import BootTime

SHORTEST_HOOK, LONGEST_HOOK = 30, 7200


GRACE = FixKind(
    name="asg.set-grace-period",
    does="It raises the health check's grace period, and with it a warm-up or provision time that is shorter. It "
    "is offered where the health check ends new instances. When you ask for it yourself, the card says when "
    "it helps.",
    never="It never changes the type of health check.",
    undoable=Undoable.YES,
    removes=removal.nothing,
    needs=(AwsAction("autoscaling:UpdateAutoScalingGroup"),),
)
WARMUP = FixKind(
    name="asg.set-warmup",
    does="It cuts a warm-up that is at least twice as long as a boot needs, to no less than 5 minutes.",
    never="It never acts where a policy's own warm-up overrides the group's.",
    undoable=Undoable.YES,
    removes=removal.nothing,
    needs=(AwsAction("autoscaling:UpdateAutoScalingGroup"),),
)
HOOK = FixKind(
    name="asg.set-hook-timeout",
    does="It raises a launch hook's timeout that ends before the boot does, and with it a provision time that is "
    "shorter.",
    never="It never shortens a timeout, or changes the hook's default result.",
    undoable=Undoable.YES,
    removes=removal.nothing,
    needs=(AwsAction("autoscaling:PutLifecycleHook"),),
)


Timer = Literal["grace", "warmup", "hook", "provision"]


class SetTimer(StoredEdit, frozen=True, tag="set-timer"):
    """One of the timers that a boot runs against. Others that must agree move with it."""

    timer: Timer
    seconds: int
    boot_seconds: int = 0  # what it was sized from, if anything
    is_guess: bool = False  # that boot never finished
    hook: str = ""

    @classmethod
    def sized_from(cls, boot: BootTime, timer: Timer, hook: str = "") -> "SetTimer":
        return cls(timer, boot.with_margin, boot.seconds, boot.is_guess, hook)


@builds(SetTimer, on=GroupView)
def set_timer(view: GroupView, edit: SetTimer) -> Draft:
    draft = {"grace": _grace, "warmup": _warmup, "hook": _hook, "provision": _provision}[edit.timer](view, edit)
    if edit.timer in ("grace", "hook"):
        draft = _with_provision_time(view, edit, draft)
    return replace(draft, effect=structs.replace(draft.effect, text=f"{draft.effect.text} {_basis(edit)}".strip()))


def _grace(view: GroupView, edit: SetTimer) -> Draft:
    group, span = view.group, wording.span(edit.seconds)
    if edit.boot_seconds and group.health_check_grace_period >= edit.seconds:
        raise Refused(f"the grace period is already {wording.span(group.health_check_grace_period)}")
    values = {"HealthCheckGracePeriod": edit.seconds}
    # An instance that counts in the metrics while it boots skews the policies.
    if group.warmup is not None and group.warmup < edit.seconds and edit.boot_seconds and or_empty(view.policies):
        values["DefaultInstanceWarmup"] = edit.seconds
    call = update(view, **values)
    text = f"New instances get {span} to pass the health check; one that is booting now may not."
    risk = f"An instance that is really broken stays for {span} before it is replaced."
    if not edit.boot_seconds and edit.seconds > group.health_check_grace_period:
        risk += " More grace helps only where the group's own health check ends instances"
        risk += ": not with Pending:Wait, nor with a node that doesn't join."
    elif edit.seconds < group.health_check_grace_period:
        risk = f"An instance that needs more than {span} to turn healthy is replaced, and so is its replacement."
    summary = f"Set the grace period{' and warm-up' if len(values) > 1 else ''} to {span}"
    return Draft(GRACE, summary, for_the_future(view, text, call), risk, (call,))


def _warmup(view: GroupView, edit: SetTimer) -> Draft:
    if any(policy.estimated_instance_warmup is not None for policy in or_empty(view.policies) if policy.enabled):
        raise Refused("A policy's own EstimatedInstanceWarmup overrides the group's: edit the policy", is_advice=True)
    span, call = wording.span(edit.seconds), update(view, DefaultInstanceWarmup=edit.seconds)
    effect = for_the_future(view, f"A new instance holds up scale-in for {span}.", call)
    risk = "An instance that needs longer skews the metrics, and an instance refresh moves on sooner."
    return Draft(WARMUP, f"Set the warm-up to {span}", effect, risk, (call,))


def _hook(view: GroupView, edit: SetTimer) -> Draft:
    hook = next((each for each in view.hooks(LAUNCH_WAIT) if each.name == edit.hook), None)
    if hook is None:
        raise Refused(f"launch hook {edit.hook} is gone, or can't be read")
    seconds = max(SHORTEST_HOOK, min(LONGEST_HOOK, edit.seconds))
    if seconds <= hook.heartbeat_timeout:
        raise Refused(f"hook {hook.name} already allows {wording.span(hook.heartbeat_timeout)}")
    # Its target, role and metadata stay as they are when left out.
    parameters = {
        "AutoScalingGroupName": view.group.name,
        "LifecycleHookName": hook.name,
        "LifecycleTransition": hook.lifecycle_transition,
        "DefaultResult": hook.default_result,
        "HeartbeatTimeout": seconds,
    }
    call = group_call(view, "PutLifecycleHook", parameters, {("Hooks", hook.name, "HeartbeatTimeout"): seconds})
    span = wording.span(seconds)
    effect = for_the_future(view, f"New instances get {span}; one that is waiting now may not.", call)
    risk = f"An instance that nobody answers for waits {span}, and is billed."
    return Draft(HOOK, f"Give hook {hook.name} {span}", effect, risk, (call,))


def _provision(view: GroupView, edit: SetTimer) -> Draft:
    if view.autoscaler is None:
        raise Refused(f"no Cluster Autoscaler that manages {view.ref} can be read")
    if view.autoscaler.provision_seconds >= edit.seconds:
        raise Refused(f"the autoscaler already allows {wording.span(view.autoscaler.provision_seconds)}")
    draft = set_flag(view.autoscaler, SetFlag(PROVISION_TIME, wording.go_duration(edit.seconds)))
    text = f"The autoscaler waits {wording.span(edit.seconds)} for a node, in every group."
    risk = f"{RESTART} It also takes that long to give up on a broken launch."
    return replace(draft, effect=structs.replace(draft.effect, text=text), risk=risk)


def _with_provision_time(view: GroupView, edit: SetTimer, draft: Draft) -> Draft:
    """Otherwise the autoscaler would be the next to cut the same boot short."""
    if not edit.boot_seconds or view.autoscaler is None or view.autoscaler.provision_seconds >= edit.seconds:
        return draft
    try:
        companion = _provision(view, edit)
    except Refused as refused:
        return replace(draft, risk=f"{draft.risk} --{PROVISION_TIME} must rise with it, but: {refused}.")
    return replace(
        draft,
        effect=draft.effect if draft.effect.done_when else structs.replace(companion.effect, text=draft.effect.text),
        summary=f"{draft.summary}, and the provision time with it",
        risk=f"{draft.risk} {RESTART}",
        steps=(*draft.steps, *companion.steps),
        edited=companion.edited,
    )


def _basis(edit: SetTimer) -> str:
    boot = wording.span(edit.boot_seconds)
    if edit.is_guess:
        still = f", and one was still going after {boot}" if edit.boot_seconds else ""
        return f"This is a guess: no boot has been seen to finish{still}."
    return f"Sized from a boot of {boot}, plus half." if edit.boot_seconds else ""
