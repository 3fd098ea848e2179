from collections.abc import Iterator

from playbooks import wording
from playbooks.rules import Found, Rank, Role, rule, scopes
from playbooks.views.group.surplus import surplus_in_service
from playbooks.views.group.view import GroupView


@rule("asg.termination-policy", applies_to=scopes.GROUP_SURPLUS, rank=Rank.REMOVAL_BLOCKER + 6)
def termination_policy(view: GroupView) -> Iterator[Found]:
    """A Lambda function picks the instances to remove, and hasn't picked one."""
    arn = next((each for each in view.group.termination_policies if ":function:" in each), "")
    if arn and surplus_in_service(view.group):
        function = arn.partition(":function:")[2].partition(":")[0]
        logs = wording.AwsCommand(wording.shell("aws", "logs", "tail", f"/aws/lambda/{function}", "--since", "1h"))
        yield Found(Role.HOLDS, {"function": function}, commands=[logs])
