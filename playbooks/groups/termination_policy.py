from collections.abc import Iterator

from playbooks import wording
from playbooks.groups.findings import finding
from playbooks.groups.surplus import surplus_in_service
from playbooks.model.report import Finding, Role
from playbooks.views.group.view import GroupView


def termination_policy(view: GroupView) -> Iterator[Finding]:
    """A Lambda function picks the instances to remove, and hasn't."""
    arn = next((each for each in view.group.termination_policies if ":function:" in each), "")
    if arn and surplus_in_service(view.group):
        function = arn.partition(":function:")[2].partition(":")[0]
        logs = wording.AwsCommand(wording.shell("aws", "logs", "tail", f"/aws/lambda/{function}", "--since", "1h"))
        yield finding(view, "asg.termination-policy", Role.HOLDS, {"function": function}, commands=[logs])
