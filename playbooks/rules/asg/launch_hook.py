from collections.abc import Iterator, Sequence
from itertools import takewhile

from playbooks.fixes.instance_calls import MOST_INSTANCES
from playbooks.fixes.kinds.asg_hooks import AnswerHooks
from playbooks.fixes.kinds.asg_set_capacity import SetCapacity
from playbooks.fixes.kinds.asg_terminate import TerminateInstances
from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.fixes.safety.instances import replacements
from playbooks.model import LAUNCH_WAIT, Member, Unread, capacity_of, ids
from playbooks.model.fix import Edit
from playbooks.rules import Found, Rank, Role, Wants, rule, scopes
from playbooks.views.group.hooks import Wait
from playbooks.views.group.view import GroupView, Instances
from playbooks.views.launch.attempts import Attempt, attempts_of
from playbooks.views.launch.boot_time import more_time_would_do
from playbooks.views.launch.pod import GroupForPod

LOOP = 2  # rejected launches in a row
LOOP_SECONDS = 6 * 3600
USUAL_MARGIN = 1.5
JUST_STARTED_SECONDS = 120


@rule("asg.launch-hook", applies_to=scopes.INSTANCES, rank=Rank.FAILED_START + 8)
def launch_hook(instances: Instances) -> Iterator[Found]:
    """Instances wait in `Pending:Wait`. That is held when the wait is past its timeout, when the hook has rejected
    two launches in a row, or when its timeout would kill pods.
    """
    view, group, members = instances.view, instances.view.group, instances.members_in(LAUNCH_WAIT)
    rejected = _rejected_in_a_row(view)
    if not members and not (rejected and group.surplus < 0):
        return
    wait, attempts = Wait(view, members, view.hooks(LAUNCH_WAIT)), attempts_of(view)
    waiting = [each for each in attempts if each.member in members]
    is_needed = group.desired_capacity > group.capacity - capacity_of(members)
    is_looping = len(rejected) >= LOOP and is_needed
    usual = _usual_seconds(attempts)
    facts = wait.facts | {"rejected": len(rejected), "is_looping": is_looping, "usual": usual}
    facts["replacements"] = replacements(view, members) if members else 0
    is_at_risk = bool(facts["pods"]) and facts["default"] == "ABANDON"

    stuck = stuck_instances(view)
    edits = _instance_edits(view, [each for each in waiting if each.instance_id in stuck or each.is_up])
    timed_out = [each for each in rejected if each.launch and each.launch.timed_out_on_hook]
    if is_needed and wait.deciding and (boot := more_time_would_do(attempts, timed_out)):
        edits.insert(0, SetTimer.sized_from(boot, "hook", wait.deciding.name))
        facts["boot"] = boot.seconds
    facts["error"] = next((each.log.error for each in (*waiting, *rejected)[:3] if each.log and each.log.error), None)
    is_doomed = is_looping or (is_needed and bool(facts["error"]))
    role = Role.HOLDS if is_doomed or is_at_risk or wait.is_overdue or not members else Role.WAITS
    wants = Wants.MORE if is_needed else Wants.FEWER
    yield Found(role, {"boot": None} | facts, edits=edits, commands=wait.look(), ends_at=wait.ends_at, wants=wants)


@launch_hook.also(scopes.GROUP_FOR_POD)
def holding_up_a_pod(wanted: GroupForPod) -> Iterator[Found]:
    return (each for each in launch_hook(Instances(wanted.view)) if each.role is Role.HOLDS)


def stuck_instances(view: GroupView) -> list[str]:
    """Those in Pending:Wait that the group no longer wants, or that aren't booting as usual."""
    members, attempts = view.group.members_in(LAUNCH_WAIT), attempts_of(view)
    is_hopeless = view.group.surplus >= capacity_of(members) or bool(_rejected_in_a_row(view))
    waiting, usual = (each for each in attempts if each.member in members), _usual_seconds(attempts)
    return sorted(each.instance_id for each in waiting if is_hopeless or not _is_on_its_way(each, usual))


def _instance_edits(view: GroupView, waiting: Sequence[Attempt]) -> list[Edit]:
    """A node that works is only ever continued."""
    working: list[Member] = []
    idle: list[Member] = []
    for attempt in sorted(waiting, key=lambda each: each.instance_id)[:MOST_INSTANCES]:
        assert attempt.member is not None
        pods = view.cluster.work_on(attempt.instance_id)
        has_pods = not isinstance(pods, Unread) and bool(pods)
        is_wanted = view.group.surplus <= 0
        if has_pods or (is_wanted and (_has_booted(attempt) or _continues_anyway(attempt))):
            working.append(attempt.member)
        if not has_pods and not (is_wanted and attempt.is_up):
            idle.append(attempt.member)
    edits: list[Edit] = [AnswerHooks(tuple(ids(working)), LAUNCH_WAIT, "CONTINUE")] if working else []
    if idle:
        launching = replacements(view, idle)
        if launching:
            edits.append(TerminateInstances(tuple(ids(idle)), LAUNCH_WAIT, decrement=True))
            edits.append(SetCapacity("desired", view.group.capacity - capacity_of(idle)))
        # A replacement meets the same hook, so this comes last, and not at all once that hook has rejected others.
        if not launching or len(_rejected_in_a_row(view)) < LOOP:
            edits.append(AnswerHooks(tuple(ids(idle)), LAUNCH_WAIT, "ABANDON", launching))
    return edits


def _continues_anyway(attempt: Attempt) -> bool:
    is_default = all(hook.default_result == "CONTINUE" for hook in attempt.view.hooks(LAUNCH_WAIT))
    return is_default and not (attempt.log and attempt.log.error)


def _has_booted(attempt: Attempt) -> bool:
    if attempt.view.cluster.is_kubernetes:
        return attempt.is_up
    return attempt.log is not None and attempt.log.finished_at is not None and not attempt.log.error


def _is_on_its_way(attempt: Attempt, usual: float | None) -> bool:
    if attempt.log and attempt.log.error:
        return False
    allowed = max(JUST_STARTED_SECONDS, (usual or 0) * USUAL_MARGIN)
    return (attempt.age is not None and attempt.age <= allowed) or attempt.was_progressing


def _usual_seconds(attempts: Sequence[Attempt]) -> float | None:
    """How long the latest launch that passed its hooks took to do so."""
    return next((seconds for each in attempts if (seconds := each.seconds_to(each.in_service_at))), None)


def _rejected_in_a_row(view: GroupView) -> list[Attempt]:
    ended = (each for each in attempts_of(view) if each.launch and not each.launch.is_open)
    return list(
        takewhile(
            lambda each: bool(
                each.launch
                and each.launch.has_failed
                and each.launch.says("Lifecycle Action")
                and view.age(each.ended_at or view.world.now) <= LOOP_SECONDS
            ),
            ended,
        )
    )
