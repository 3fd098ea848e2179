"""Who may decide on a plan."""

from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase

from bot.errors import BadInput, ChatDown
from bot.settings import ApprovalRule, Approvals
from bot.store.records import Plan
from playbooks.model.fix import Fix
from playbooks.model.kinds import Ref
from playbooks.model.steps import AwsStep, InstanceCall, Step

GroupMembers = Callable[[str], Collection[str]]


def approvers_of(approvals: Approvals, fix: Fix) -> list[str]:
    """Users and user groups."""
    scoped = (approver for rule in approvals.rules if _covers(rule, fix) for approver in rule.approvers)
    return list(dict.fromkeys([*approvals.approvers, *scoped]))


def needs_second_person(approvals: Approvals, fix: Fix) -> bool:
    return approvals.second_person == "always" or (approvals.second_person == "irreversible" and not fix.is_reversible)


def check_approver(approvals: Approvals, plan: Plan, user: str, members_of: GroupMembers) -> None:
    approvers = approvers_of(approvals, plan.fix)
    if user in approvers:
        return
    unconfirmed = ""
    for group in (each for each in approvers if each.startswith("S")):
        try:
            if user in members_of(group):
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
    return not patterns or any(fnmatchcase(value, pattern) for pattern in patterns)
