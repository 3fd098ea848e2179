"""Who may decide on a plan."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from bot.errors import BadInput, BadUsage, ChatDown, Unreachable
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


def check_approver(approvals: Approvals, plan: Plan, user: str, directory: Directory) -> str:
    """Gives the user or user group in the settings that makes them one."""
    try:
        listed_as = listing_of(approvers_of(approvals, plan.fix), user, directory)
    except Unreachable as error:
        raise BadInput(f"You are not an approver for this change, so nothing was done. {error}") from None
    if not listed_as:
        raise BadInput("You are not an approver for this change, so nothing was done.")
    try:
        standing = directory.standing_of(user)
    except ChatDown as error:
        hint = " The app needs the scope users:read." if error.code == "missing_scope" else ""
        raise BadInput(f"Slack couldn't confirm who you are ({error.code}), so nothing was done.{hint}") from None
    if standing:
        raise BadInput(f"You are {standing}, and only full members decide on changes. Nothing was done.")
    return listed_as


def check_second_person(approvals: Approvals, plan: Plan, user: str, break_glass: str) -> None:
    is_alone = user == plan.proposed_by and needs_second_person(approvals, plan.fix)
    if break_glass and not approvals.break_glass:
        raise BadInput("Break-glass is switched off: see approvals.break_glass in the settings. Nothing was done.")
    if break_glass and not is_alone:
        raise BadInput("You need no break-glass for this change: press Approve on its card.")
    if is_alone and not break_glass:
        refusal = "You proposed this change, and it needs a second person to approve it."
        if approvals.break_glass:
            raise BadUsage(f"{refusal} If nobody can be reached:", f"break-glass {plan.id} YOUR REASON")
        raise BadInput(refusal)


def check_protection(approvals: Approvals, plan: Plan) -> None:
    if objection := protection_of(approvals, plan.concerns):
        raise BadInput(f"{objection}. Nothing was done.")


def protection_of(approvals: Approvals, concerns: Collection[Ref]) -> str:
    protected = approvals.protected
    for ref in sorted(concerns):
        if ref.namespace and _matches(protected.namespaces, ref.namespace):
            return f"Namespace {ref.namespace} is protected, and this would change {ref}"
        if ref.kind == kinds.GROUP and _matches(protected.groups, ref.name):
            return f"Group {ref.name} is protected"
    return ""


def lapse_of_approval(approvals: Approvals, plan: Plan, directory: Directory) -> str:
    """Why these settings wouldn't accept the plan's approval, if so. Raises Unreachable if that can't be told."""
    approvers = approvers_of(approvals, plan.fix)
    # Slack is asked only where the settings have changed, so that its outage or rate limit holds up no plan.
    if plan.approved_as not in approvers and not listing_of(approvers, plan.decided_by, directory):
        return "Whoever approved it is no longer an approver for this change"
    if plan.decided_by == plan.proposed_by and needs_second_person(approvals, plan.fix):
        if not plan.break_glass:
            return "It now needs a second person's approval"
        if not approvals.break_glass:
            return "It was approved by break-glass, which is now switched off"
    return protection_of(approvals, plan.concerns)


def listing_of(approvers: Sequence[str], user: str, directory: Directory) -> str:
    """The approver that is or includes the user, if any does. Raises Unreachable if that can't be told."""
    if user in approvers:
        return user
    unconfirmed = ""
    for group in (each for each in approvers if each.startswith("S")):
        try:
            if user in directory.members_of(group):
                return group
        except ChatDown as error:
            unconfirmed = f"The members of {group} couldn't be read ({error.code})."
    if unconfirmed:
        raise Unreachable(unconfirmed)
    return ""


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
