"""Each AWS read, by making it."""

from collections.abc import Iterator

from bot.doctor.results import Result, failed, ok, warning
from bot.sources.aws import denials
from bot.sources.aws.api import iam_action
from bot.sources.aws_replies import READS
from bot.sources.connection import Cluster
from playbooks.model.aws.groups import Group, Membership
from playbooks.model.aws.machines import Console, Instance, InstanceType, Nodegroup, TemplateVersion
from playbooks.model.aws.scaling import Attribute
from playbooks.model.unread import Gap, Unread
from playbooks.wording import names, plural

# AWS authorizes before it looks a thing up, so these needn't exist.
_NOTHING = "scalewhy-doctor"
_CREDENTIALS = (
    "Give the pod a role (IRSA or Pod Identity), or set AWS credentials. A role_arn must trust that identity, "
    "which needs sts:AssumeRole on it."
)


def check_account(cluster: Cluster, *, has_approvers: bool) -> Iterator[Result]:
    source = cluster.account()
    groups = source.find(Group, ())
    if isinstance(groups, Unread) and groups.gap is Gap.NOT_SET_UP:
        yield warning("No region is set, so groups and launches aren't explained.", "Set AWS_REGION, or region.")
        return
    if isinstance(groups, Unread) and groups.gap is not Gap.DENIED:
        yield failed(f"{groups.reason}.", _CREDENTIALS)
        return
    keys = _keys([] if isinstance(groups, Unread) else [*groups], cluster.aws.region or "")
    replies: dict[type, object] = {record: source.find(record, [keys[record]]) for record in READS}
    failures = {record: reply for record, reply in replies.items() if isinstance(reply, Unread)}
    unread = list(failures.values())
    yield from _denials({record: each for record, each in failures.items() if each.gap is Gap.DENIED})
    for each in (each for each in unread if each.gap is Gap.UNREACHABLE):
        yield failed(f"Can't read {each.source}: {each.reason}.", "Check egress to that AWS service.")
    if not isinstance(groups, Unread) and all(each.gap is Gap.FAILED for each in unread):
        yield ok(f"None of the {len(READS)} reads is denied. {cluster.aws.region} has {plural(len(groups), 'group')}.")
        tagged = sum(group.tags.get("scalewhy") == "writable" for group in groups)
        if has_approvers:
            finding = f"Writes aren't checked, since Auto Scaling has no dry run. {tagged} of the groups are tagged."
            yield warning(finding, "For fixes on a group, attach iam/write.json and tag it scalewhy=writable.")


def _denials(denied: dict[type, Unread]) -> Iterator[Result]:
    ungranted = []
    for record, unread in denied.items():
        action = iam_action(READS[record].service, READS[record].operation)
        if unread.reason == denials.explained(action, "", is_write=False):
            ungranted.append(action)
        else:
            yield failed(
                f"Can't read {unread.source}: {unread.reason}.", "Ask that policy's owner to allow the action."
            )
    if ungranted:
        yield failed(f"Denied: {names(ungranted, 20)}.", "Attach iam/read.json to the role.")


def _keys(groups: list[Group], region: str) -> dict[type, str]:
    instance = next((each.instance_id for group in groups for each in group.instances), "i-0123456789abcdef0")
    account = groups[0].arn.split(":")[4] if groups and groups[0].arn else "0" * 12
    return dict.fromkeys(READS, groups[0].name if groups else _NOTHING) | {
        **dict.fromkeys((Membership, Instance, Console), instance),
        TemplateVersion: "lt-0123456789abcdef0 1",
        InstanceType: "m5.large",
        Attribute: f"arn:aws:elasticloadbalancing:{region}:{account}:targetgroup/{_NOTHING}/0123456789abcdef",
        Nodegroup: f"{_NOTHING} {_NOTHING}",
    }
