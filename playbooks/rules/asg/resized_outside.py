from collections.abc import Iterator
from datetime import timedelta

from playbooks.model import or_empty
from playbooks.rules import Found, Rank, Role, Wants, hides, rule, scopes
from playbooks.rules.asg.commands import autoscaling
from playbooks.views.group.policies import policy_statuses
from playbooks.views.group.view import GroupView
from playbooks.views.swings import swings_in

RECENT = timedelta(days=1)
FEWEST_FALLS = 2


@rule(
    "asg.resized-outside",
    applies_to=scopes.GROUP_SIZE | scopes.RESIZING_GROUP,
    rank=Rank.SCALING_POLICY - 1,
    supersedes=[hides("asg.no-scale-in-policy")],
)
def resized_outside(view: GroupView) -> Iterator[Found]:
    """Something other than its policies and Cluster Autoscaler sets the desired capacity. That is held if the size has
    gone up and down three times within the hour. If it was only lowered twice within a day, and no policy can do that,
    the verdict is unknown, since that tool's reasons can't be read.
    """
    now, group = view.world.now, view.group
    recent = (each for each in view.activities if now - each.start_time <= RECENT)
    # Each instance of one request has an activity of its own.
    resizes = {each.requested_at: each.resize for each in recent if each.resize}
    falls = sum(after < before for before, after in resizes.values())
    if falls < FEWEST_FALLS or view.autoscaler:
        return
    swings = swings_in(((time, after) for time, (_, after) in resizes.items()), now, least_fall=0)
    has_policy = any(not each.flaw for each in or_empty(policy_statuses(view)))
    facts = {"resizes": len(resizes), "latest": max(resizes), "swings": swings._asdict() if swings else None}
    look = [autoscaling(view, "DescribeScalingActivities", MaxItems=10)]
    if swings:
        yield Found(Role.HOLDS, facts, commands=look, wants=Wants.NEITHER)
    elif not has_policy and group.desired_capacity > group.min_size:
        yield Found(Role.UNCLEAR, facts, commands=look)
