"""A fix's predicted effect: the replay again, with the setting changed."""

from playbooks import wording
from playbooks.controllers.hpa.decision import Pass
from playbooks.controllers.hpa.descent import SYNC_SECONDS, descend
from playbooks.model.fix import Effect, ReplicasAtMost

LONGEST_WATCH = 1800
MARGIN = 8 * SYNC_SECONDS


def predict(after: Pass) -> Effect:
    drops = descend(after)
    if not drops:
        return Effect(f"Stays at {wording.replicas(after.current)} for now: {_obstacle(after)}.")
    last = drops[-1]
    text = f"{wording.replicas(last.replicas)} within about {wording.span(last.after_seconds or SYNC_SECONDS)}"
    if any(gauge.is_estimate for gauge in after.gauges):
        text += ", estimated from the HPA's status"
    # Of a long descent, verify the part that shows while someone is still looking.
    watched = next((drop for drop in reversed(drops) if drop.after_seconds <= LONGEST_WATCH), drops[0])
    return Effect(f"{text}.", ReplicasAtMost(watched.replicas), int(watched.after_seconds) + MARGIN)


def _obstacle(after: Pass) -> str:
    if after.is_contested:
        return "another HPA still selects the same pods"
    if after.failing:
        return f"{wording.names([gauge.metric.label for gauge in after.failing])} must work again too"
    if after.scale_down.is_disabled:
        return "scale-down must be enabled too"
    if after.replicas is None:
        return "a metric's value is unknown"
    if after.current <= after.minimum:
        return "that is the minimum"
    holding = [proposal.metric.label for proposal in after.proposals if proposal.replicas >= after.current]
    return f"{wording.names(holding)} still asks for that many"
