from collections.abc import Iterator, Sequence

from playbooks.model.report import Finding
from playbooks.rules import Found, Rank, Role, any_finding, demotes, rule, scopes
from playbooks.rules.hpa.memory_floor import other_signals
from playbooks.views.workload.metric import MeasuredMetric


@rule(
    "hpa.load",
    applies_to=scopes.METRIC_LEVEL,
    rank=Rank.SIZE,
    supersedes=[
        demotes(scopes.METRIC_DISTORTION, "hpa.tolerance", "hpa.rounding", scopes.HPA_SCALE_DOWN, when=Role.EXPLAINS),
        demotes(scopes.SCALED_OBJECT, when=Role.EXPLAINS, of=Role.WAITS),
    ],
    unless=any_finding(),
)
def load(measured: MeasuredMetric) -> Iterator[Found]:
    """A metric is at or over its target and nothing distorts it, so the load needs these replicas. Whatever else
    would stop a scale-down is then only a note.
    """
    if not measured.holds_the_count or measured.proposal.ratio < 1:
        return
    facts = {"next": measured.next_pass.replicas, "maximum": measured.next_pass.maximum}
    # Memory alone can't tell load from a floor.
    is_above_minimum = measured.proposal.replicas > measured.next_pass.minimum
    is_unclear = measured.metric.is_memory and is_above_minimum and not other_signals(measured)
    role = Role.UNCLEAR if is_unclear else Role.EXPLAINS
    yield Found(role, measured.facts | measured.release_facts | facts)


def is_no_real_load(found: Sequence[Finding]) -> bool:
    return not any(each.role is Role.EXPLAINS for each in load.among(found))
