"""How a plan's run ended, in words that say exactly which steps were made."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.store.records import JournalEntry, State, StepState, applied
from playbooks.model.fix import Fix
from playbooks.model.steps import InstanceCall, Step, describe

Journal = Sequence[JournalEntry]


@dataclass(frozen=True)
class Ending:
    state: State
    outcome: str


def finished(fix: Fix, journal: Journal) -> Ending:
    skips = _skips(fix.steps, journal)
    if not applied(fix.steps, journal):
        return Ending(State.STALE, f"Nothing was written. {skips}")
    return Ending(State.WATCHING if fix.effect.done_when else State.UNEXERCISED, skips)


def stopped(steps: Sequence[Step], journal: Journal, index: int, state: State, reason: str) -> Ending:
    step, reason = steps[index], reason.removesuffix(".")
    is_refused = journal[index].state is StepState.NOT_APPLIED
    if is_refused and isinstance(step, InstanceCall) and step.action == "terminate-and-decrement":
        reason += ". The desired capacity wasn't lowered instead, since AWS would then pick the instance"
    if not applied(steps, journal):
        return Ending(state, f"Nothing was written: {reason}.")
    return Ending(State.FAILED, f"Stopped at {step.ref}: {reason}. {_so_far(steps, journal)}")


def in_doubt(steps: Sequence[Step], journal: Journal, index: int) -> Ending:
    ref = steps[index].ref
    doubt = f"Can't tell whether the write to {ref} happened: check it by hand."
    if journal[index].state is StepState.NOT_APPLIED:
        doubt = f"The write to {ref} got no answer and doesn't show, but it may have been made: check it by hand."
    doubt += " It won't be sent again."
    return Ending(State.FAILED, f"{doubt} {_so_far(steps, journal)}".strip())


def late_result(step: Step, entry: JournalEntry) -> str:
    if entry.state is not StepState.APPLIED:
        return f"The call for {step.ref} wrote nothing: {entry.detail.removesuffix('.')}."
    change = " ".join(" ".join(describe(step)).split())
    if entry.is_certain:
        return f"This write was made after all: {change}."
    return f"This change shows now, so its write may have been made after all: {change}."


def skipped(steps: Sequence[Step], journal: Journal) -> dict[str, str]:
    """The instances that got no call at all, and why."""
    called = {step.ref for step in applied(steps, journal)}
    pairs = zip(steps, journal, strict=True)
    return {
        step.ref.name: entry.detail
        for step, entry in pairs
        if entry.state is StepState.SKIPPED and step.ref not in called
    }


def _so_far(steps: Sequence[Step], journal: Journal) -> str:
    made = applied(steps, journal)
    names = ", ".join(step.line if isinstance(step, InstanceCall) else step.ref.name for step in made)
    return f"Applied {len(made)} of {len(steps)} steps: {names}. {_skips(steps, journal)}".strip() if made else ""


def _skips(steps: Sequence[Step], journal: Journal) -> str:
    return " ".join(f"Skipped {name}: {reason}." for name, reason in skipped(steps, journal).items())
