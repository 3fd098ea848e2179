"""Real bot processes and real Redis through crashes and races. Writes are counted at the API's side."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from bot.changes.execution import SETTLES_AFTER
from bot.store.records import State, StepState
from bot.store.store import Store
from tests.lab.bot_process import APPROVER, ASKER, Bot
from tests.lab.incidents import hook_holds_scale_in, slow_boot, three_replicas_for_days
from tests.lab.processes import wait_for

WRITE, READ = "CompleteLifecycleAction", "DescribeAutoScalingGroups"
# The call that a fault strikes at, and how many writes came before it.
STEPS = {
    "check": (READ, 0),
    "console": ("GetConsoleOutput", 0),
    "first write": (WRITE, 0),
    "between": (READ, 1),
    "last write": (WRITE, 1),
    "verifying": (READ, 2),
}
# Each fault, and the one step at which CI strikes it.
FAULTS = {
    "killed before the call": "last write",
    "killed after the call": "first write",
    "worker killed before the call": "between",
    "worker killed after the call": "last write",
    "paused": "first write",
    "redis restarted": "first write",
    "redis emptied": "between",
    "api fails": "last write",
}


def pytest_generate_tests(metafunc):
    if "fault" in metafunc.fixturenames:
        matrix = [(fault, step) for fault in FAULTS for step in STEPS]
        metafunc.parametrize(("fault", "step"), matrix if metafunc.config.getoption("--soak") else FAULTS.items())


@pytest.fixture
def start_replica(tmp_path, slack, redis_server):
    with ExitStack() as stack:

        def start(name, kubeconfig="/nonexistent/kubeconfig", **options):
            (tmp_path / name).mkdir()
            return stack.enter_context(Bot(tmp_path / name, slack, kubeconfig, redis_server.url, "http", **options))

        yield start


def let_leases_run_out(redis_server, plan_id):
    """As if minutes had passed: the lease, the turn, and the wait for a call that may be on its way."""
    earlier = datetime.now(UTC) - SETTLES_AFTER - timedelta(seconds=1)

    def aged(plan):
        journal = (replace(each, at=earlier) if each.state is StepState.SENT else each for each in plan.journal)
        return replace(plan, journal=tuple(journal))

    redis_server.client.delete("scalewhy:lab:turn")
    Store(redis_server.url).update_plan(plan_id, aged, lambda _: earlier)


def test_no_fault_repeats_a_write_or_loses_an_outcome(aws, slack, redis_server, start_replica, fault, step):
    group, stuck = hook_holds_scale_in(aws)
    group.console = slow_boot
    bot = start_replica("first", aws=aws)
    answer = slack.next_message(lambda: slack.slash("asg/orders-worker", ASKER))
    unapproved = slack.next_message(lambda: slack.click(answer, "fix:asg.abandon", ASKER))
    card = slack.next_message(lambda: slack.click(answer, "fix:asg.abandon", ASKER))
    plan_id, once, struck = card.buttons[0]["value"], threading.Lock(), threading.Event()

    def strike(operation):
        if (operation, len(aws.writes)) != STEPS[step] or not once.acquire(blocking=False):
            return False
        if fault.startswith("killed"):
            bot.crash()
        elif fault.startswith("worker killed"):
            bot.kill_worker()
        elif fault == "paused":
            bot.signal(signal.SIGSTOP)
        elif fault == "redis restarted":
            redis_server.crash()
            redis_server.start()
        elif fault == "redis emptied":
            redis_server.client.flushall()
        struck.set()
        if fault == "api fails":
            aws.fail(operation, "InternalFailure", "An internal error occurred", 500)
        return fault.endswith("killed before the call")

    aws.faults.on_arrival = strike
    slack.click(card, "approve", APPROVER)
    assert struck.wait(60)
    if fault == "redis emptied":
        assert "no longer stored" in slack.next_message(lambda: slack.click(unapproved, "approve", APPROVER)).text
        bot.process.terminate()
        bot.process.wait(60)  # its workers finish their turns
        assert len(aws.writes) == STEPS[step][1] + (STEPS[step][0] == WRITE)
        return
    if not fault.startswith("worker killed"):  # there, the front starts another worker
        start_replica("second", aws=aws)
    let_leases_run_out(redis_server, plan_id)
    store = Store(redis_server.url)

    def reported():
        aws.advance(5)
        plan = store.plan(plan_id)
        return plan if plan.announced is plan.state not in (State.APPROVED, State.WATCHING) else None

    plan = wait_for(reported)
    if fault == "paused":
        bot.signal(signal.SIGCONT)
        bot.process.terminate()
        bot.process.wait(60)
        assert store.plan(plan_id) == plan

    called = [sent["InstanceId"] for _, sent in aws.writes]
    assert called == sorted(stuck)[: len(called)]
    announced_first = [entry.subject.name for entry in store.audit("lab") if entry.event == "write"]
    assert announced_first[: len(called)] == called
    assert {entry.plan for entry in store.audit("lab") if entry.event == "write"} == {plan_id}
    is_lost = STEPS[step][0] == WRITE and fault.endswith(("killed before the call", "api fails"))
    applied = [
        each.ref.name for each, entry in zip(plan.fix.steps, plan.journal, strict=True) if entry.state == "applied"
    ]
    assert applied == [name for name in sorted(stuck) if group.states().get(name) != "Pending:Wait"]
    assert (plan.state, len(applied)) == ((State.FAILED, STEPS[step][1]) if is_lost else (State.VERIFIED, 2))
    told = slack.message_with("Failed" if is_lost else "verified")
    assert (told.thread_ts, [name for name in applied if name not in told.text]) == (answer.ts, [])


def test_fifty_clicks_over_two_replicas_make_one_write(plane, namespace, slack, start_replica, bot_kubeconfig):
    three_replicas_for_days(plane, namespace)
    approvals = {"approvers": [APPROVER, "U0OTHER"]}
    bots = [start_replica(name, bot_kubeconfig, approvals=approvals) for name in "ab"]
    answer = slack.next_message(lambda: slack.slash(f"checkout -n {namespace}", ASKER))
    card = slack.next_message(lambda: slack.click(answer, "fix:hpa.set-target", ASKER))
    as_posted, slack.rate_limited = type(card)(**vars(card)), 7

    def click(number):
        user = approvals["approvers"][number // 2 % 2]
        slack.click(as_posted, "approve", user, url=f"{bots[number % 2].url}/slack/events")

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(click, range(50)))
    slack.message_with("verified")
    wait_for(lambda: sum("already approved" in each.text for each in slack.messages) == 49)
    assert plane.writes_by_scalewhy(namespace) == [("patch", "horizontalpodautoscalers", 200)]
    lines = [json.loads(line) for bot in bots for line in bot.log.read_text().splitlines()]
    events = [line["entry"]["event"] for line in lines if line["logger"] == "bot.audit"]
    assert [events.count(each) for each in ("approved", "refused", "write")] == [1, 49, 1]
