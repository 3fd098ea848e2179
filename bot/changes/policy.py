"""Who may decide on a plan."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from bot.errors import BadInput, ChatDown
from bot.settings import ApprovalRule, Approvals
from bot.store.records import Plan
from playbooks.model import kinds
from playbooks.model.fix import Fix
from playbooks.model.kinds import Ref
from playbooks.model.steps import AwsStep, InstanceCall, Step


class Directory(Protocol):
    def members_of(self, group: str) -> Collection[str]: ...

    def standing_of(self, user: str) -> str:
        """What they are, if not a full member of the organization."""


def approvers_of(approvals: Approvals, fix: Fix) -> list[str]:
    """Users and user groups."""
    scoped = (approver for rule in approvals.rules if _covers(rule, fix) for approver in rule.approvers)
    return list(dict.fromkeys([*approvals.approvers, *scoped]))


def needs_second_person(approvals: Approvals, fix: Fix) -> bool:
    return approvals.second_person == "always" or (approvals.second_person == "irreversible" and not fix.is_reversible)


def check_approver(approvals: Approvals, plan: Plan, user: str, directory: Directory) -> None:
    _check_is_listed(approvers_of(approvals, plan.fix), user, directory)
    try:
        standing = directory.standing_of(user)
    except ChatDown as error:
        hint = " The app needs the scope users:read." if error.code == "missing_scope" else ""
        raise BadInput(f"Slack couldn't confirm who you are ({error.code}), so nothing was done.{hint}") from None
    if standing:
        raise BadInput(f"You are {standing}, and only full members decide on changes. Nothing was done.")


def check_second_person(approvals: Approvals, plan: Plan, user: str, break_glass: str) -> None:
    is_alone = user == plan.proposed_by and needs_second_person(approvals, plan.fix)
    if break_glass and not approvals.break_glass:
        raise BadInput("Break-glass is switched off: see approvals.break_glass in the settings. Nothing was done.")
    if break_glass and not is_alone:
        raise BadInput("You need no break-glass for this change: press Approve on its card.")
    if is_alone and not break_glass:
        way_out = f" If nobody can be reached: /scalewhy break-glass {plan.id} YOUR REASON"
        raise BadInput(
            f"You proposed this change, and it needs a second person to approve it.{way_out * approvals.break_glass}"
        )


def check_protection(approvals: Approvals, plan: Plan) -> None:
    protected = approvals.protected
    for ref in sorted(plan.concerns):
        if ref.namespace and _matches(protected.namespaces, ref.namespace):
            raise BadInput(f"Namespace {ref.namespace} is protected, and this would change {ref}. Nothing was done.")
        if ref.kind == kinds.GROUP and _matches(protected.groups, ref.name):
            raise BadInput(f"Group {ref.name} is protected, so nothing was done.")


def _check_is_listed(approvers: Sequence[str], user: str, directory: Directory) -> None:
    if user in approvers:
        return
    unconfirmed = ""
    for group in (each for each in approvers if each.startswith("S")):
        try:
            if user in directory.members_of(group):
                return
        except ChatDown as error:
            unconfirmed = f" The members of {group} couldn't be read ({error.code})."
    raise BadInput(f"You are not an approver for this change, so nothing was done.{unconfirmed}")


def _covers(rule: ApprovalRule, fix: Fix) -> bool:
    """By what is written to, which for one fix may be both a group and the cluster."""
    return all(_covers_step(rule, fix, step) for step in fix.steps)


def _covers_step(rule: ApprovalRule, fix: Fix, step: Step) -> bool:
    if not isinstance(step, AwsStep):
        is_companion = fix.kind.startswith("asg.")
        return _in_cluster(rule, "autoscaler.set-flag" if is_companion else fix.kind, step.ref)
    group = step.group if isinstance(step, InstanceCall) else step.ref.name
    is_for_namespaces_only = bool(rule.namespaces) and not rule.groups
    in_scope = _allows(rule.clusters, step.ref.cluster) and _allows(rule.groups, group)
    return in_scope and _allows(rule.kinds, fix.kind) and not is_for_namespaces_only


def _in_cluster(rule: ApprovalRule, kind: str, ref: Ref) -> bool:
    is_for_groups_only = bool(rule.groups) and not rule.namespaces
    in_scope = _allows(rule.clusters, ref.cluster) and _allows(rule.namespaces, ref.namespace)
    return in_scope and _allows(rule.kinds, kind) and not is_for_groups_only


def _allows(patterns: Sequence[str], value: str) -> bool:
    return not patterns or _matches(patterns, value)


def _matches(patterns: Sequence[str], value: str) -> bool:
    return any(fnmatchcase(value, pattern) for pattern in patterns)
