"""What Cluster Autoscaler or Karpenter has lately said against bringing a node for a pod."""

from collections.abc import Iterator
from datetime import timedelta

from playbooks.model.autoscaler_reports import LogLine
from playbooks.views.autoscaler.logs import REPEATS, STILL_FAILING, mentions, repeated_error
from playbooks.views.evidence.reassurance import Objection, Reassurance, is_recent, is_since
from playbooks.views.karpenter.install import karpenter_log
from playbooks.views.launch.pod import PodView
from playbooks.views.launch.view import LONGEST_BACKOFF

REPEATED_WITHIN = timedelta(minutes=15)  # a repeated event is recorded only every five minutes
SAME_LOOP = timedelta(seconds=5)


def objections(answer: Reassurance[PodView]) -> Iterator[Objection]:
    view, verdict = answer.view, answer.view.autoscalers_verdict
    is_launching = answer.has("launch.in-progress")
    if verdict and view.autoscalers_refusal and is_recent(view.world, verdict.last_seen, REPEATED_WITHIN):
        # A launch that is under way may itself have taken the group to its maximum.
        if not (is_launching and "max " in verdict.message):
            yield Objection.of_event("Cluster Autoscaler", verdict)
    elif not is_launching and (line := _logged_refusal(view)):
        yield Objection.of_line(line)
    if view.autoscaler and not is_launching:
        failures = [each for each in view.autoscaler.events if each.reason == "FailedToScaleUpGroup"]
        own = [each for each in failures if any(mentions(each.message, e.group.name) for e in view.usable_groups)]
        if sum(each.count for each in own) >= REPEATS and is_recent(view.world, own[-1].last_seen, LONGEST_BACKOFF):
            yield Objection.of_event("Cluster Autoscaler", own[-1])
    yield from _of_karpenter(view)


def _logged_refusal(view: PodView) -> LogLine | None:
    autoscaler, now = view.autoscaler, view.world.now
    own = autoscaler.lines_about(view.pod.path) if autoscaler else []
    if autoscaler is None:
        return None
    if error := repeated_error((e for e in autoscaler.lines_about("Failed") if "to scale up" in e.message), now):
        return error.latest
    capped = [each for each in autoscaler.lines_about("Max") if "total nodes in cluster reached" in each.message]
    if capped and is_recent(view.world, capped[-1].time, STILL_FAILING):
        return capped[-1]
    if not own or not is_recent(view.world, own[-1].time, STILL_FAILING):
        return None
    loop = [each for each in autoscaler.log if abs(each.time - own[-1].time) <= SAME_LOOP]
    backoffs = [each.message for each in loop if "backoff" in each.message]
    is_backed_off = any(mentions(said, each.group.name) for said in backoffs for each in view.usable_groups)
    if is_backed_off or any("Final scale-up plan" in each.message for each in loop):
        return None
    # It logs a misfit for each group that won't do, so only its conclusion makes that a refusal.
    conclusion = next((each for each in loop if "No expansion options" in each.message), None)
    reasons = [each for each in loop if each.message.startswith("Skipping node group") and each.message not in backoffs]
    reasons += (each for each in loop if each in own and "can't be scheduled" in each.message)
    return reasons[0] if conclusion and reasons else conclusion


def _of_karpenter(view: PodView) -> Iterator[Objection]:
    """The scheduler's events have the same reason, and start with a count of nodes."""
    nominated = next((each.last_seen for each in reversed(view.events) if each.reason == "Nominated"), None)
    for event in (each for each in reversed(view.events) if each.reason == "FailedScheduling"):
        is_karpenters = event.author == "karpenter" or event.message.startswith("Failed to schedule pod")
        if (
            is_karpenters
            and is_recent(view.world, event.last_seen, REPEATED_WITHIN)
            and is_since(event.last_seen, nominated)
        ):
            yield Objection.of_event("Karpenter", event)
    errors = (each for each in karpenter_log(view.world) if each.is_error and mentions(each.text, view.pod.path))
    latest = max(errors, key=lambda each: each.time, default=None)
    if latest and is_recent(view.world, latest.time, STILL_FAILING) and is_since(latest.time, nominated):
        yield Objection.of_line(latest)
