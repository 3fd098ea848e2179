"""asg.set-grace-period, asg.set-warmup, asg.set-hook-timeout, and the autoscaler's provision time."""

from dataclasses import replace

from msgspec import structs

from playbooks import wording
from playbooks.fixes.draft import Draft, Refused
from playbooks.fixes.flags import RESTART, set_flag
from playbooks.fixes.group_calls import for_the_future, group_call, update
from playbooks.model.aws.groups import LAUNCH_WAIT
from playbooks.model.edits import SetFlag, SetTimer
from playbooks.model.unread import or_empty
from playbooks.views.autoscaler.view import PROVISION_TIME
from playbooks.views.group.view import GroupView

SHORTEST_HOOK, LONGEST_HOOK = 30, 7200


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
    return Draft("asg.set-grace-period", summary, for_the_future(view, text, call), risk, (call,))


def _warmup(view: GroupView, edit: SetTimer) -> Draft:
    if any(policy.estimated_instance_warmup is not None for policy in or_empty(view.policies) if policy.enabled):
        raise Refused("A policy's own EstimatedInstanceWarmup overrides the group's: edit the policy", is_advice=True)
    span, call = wording.span(edit.seconds), update(view, DefaultInstanceWarmup=edit.seconds)
    effect = for_the_future(view, f"A new instance holds up scale-in for {span}.", call)
    risk = "An instance that needs longer skews the metrics, and an instance refresh moves on sooner."
    return Draft("asg.set-warmup", f"Set the warm-up to {span}", effect, risk, (call,))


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
    return Draft("asg.set-hook-timeout", f"Give hook {hook.name} {span}", effect, risk, (call,))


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
