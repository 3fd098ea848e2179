"""Kubernetes plans of real bot processes through crashes and pauses. Writes are counted at the API server's door."""

import signal
import threading
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from bot.changes.execution import SETTLES_AFTER
from bot.store.records import State, StepState
from bot.store.store import Store
from playbooks.model.steps import EvictPod
from tests import manifests as m
from tests.lab.bot_process import APPROVER, ASKER, Bot
from tests.lab.incidents import settle, three_replicas_for_days
from tests.lab.processes import wait_for
from tests.lab.relays import DROP, ApiRelay, RedisRelay

APART = {"key": "lab/faults", "effect": "NoSchedule"}
# The plan that a fault strikes, and how many of its writes came before.
STEPS = {
    "patch": ("patch", 0),
    "first label": ("labels", 0),
    "last label": ("labels", 1),
    "cordon": ("drain", 0),
    "first eviction": ("drain", 1),
    "last eviction": ("drain", 2),
    "uncordon": ("drain", 3),  # after the last eviction was refused
}
# A pause ends only after the other replica has settled the step and posted the outcome.
PAUSES = ("paused before the call", "paused with the call on its way")
LOSSES = ("killed before the call", "api fails", *PAUSES)  # the faults that end a plan
FAULTS = (*LOSSES, "killed after the call", "redis restarted", "redis reply lost", "throttled")
IN_CI = [("paused before the call", "first eviction"), ("paused with the call on its way", "patch")]


def pytest_generate_tests(metafunc):
    matrix = [(fault, step) for fault in FAULTS for step in STEPS]
    metafunc.parametrize(("fault", "step"), matrix if metafunc.config.getoption("--soak") else IN_CI)


@contextmanager
def staged(kind, plane, namespace, aws):
    """What to ask, and the button to press if the reply isn't a card already."""
    if kind == "patch":
        three_replicas_for_days(plane, namespace)
        yield f"checkout -n {namespace}", "fix:hpa.set-target"
    elif kind == "labels":
        group = aws.add_group("workers", desired=2, tags=m.discovery_tags("lab"))
        with plane.holding(*(m.node(f"worker-{at}", each, taints=[APART]) for at, each in enumerate(group.launched))):
            yield "label asg/workers tier=baseline", ""
    else:
        leaving, staying = (m.node(name, "", {"pool": "faults"}, [APART]) for name in ("leaving", "staying"))
        deployment = m.workload("web", namespace, 2)
        deployment["spec"]["template"]["spec"] |= {"nodeSelector": {"pool": "faults"}, "tolerations": [APART]}
        with plane.holding(leaving, deployment):
            settle(plane, deployment)
            with plane.holding(staying):
                yield "node/leaving", "fix:node.drain"


class Striker:
    """Strikes the first replica once: as it marks the chosen step sent, or as that step's call arrives."""

    def __init__(self, fault, step, bot, redis_server):
        self.fault, self.index, self.bot, self.redis_server = fault, STEPS[step][1], bot, redis_server
        self.refuses_eviction = step == "uncordon"
        self.is_at_mark = fault in ("paused before the call", "redis reply lost")
        self.marks, self.calls = 0, 0
        self.struck, self.pause_over = threading.Event(), threading.Event()

    def at_redis(self, data):
        if b'"event":"write"' not in data:
            return False
        self.marks += 1
        if not self.is_at_mark or self.marks != self.index + 1:
            return False
        if self.fault in PAUSES:
            self.bot.signal(signal.SIGSTOP)
        self.struck.set()
        return self.fault == "redis reply lost"

    def at_api(self, call):
        if not call.is_write:
            return None
        self.calls += 1
        if self.refuses_eviction and self.calls == self.index:
            return 400
        if self.is_at_mark or self.calls != self.index + 1:
            return None
        if self.fault.startswith("killed"):
            self.bot.crash()
        elif self.fault == "redis restarted":
            self.redis_server.crash()
            self.redis_server.start()
        elif self.fault in PAUSES:
            self.bot.signal(signal.SIGSTOP)
        self.struck.set()
        if self.fault in PAUSES:
            self.pause_over.wait(120)
        return {"killed before the call": DROP, "api fails": 500, "throttled": 429}.get(self.fault)


def index_of(plan, call):
    """Fails for a call that is no step of the plan."""
    is_uncordon = b'"remove"' in call.body
    (index,) = (
        at
        for at, step in enumerate(plan.all_steps)
        if (step.ref.name, isinstance(step, EvictPod), at >= len(plan.journal))
        == (call.name, call.method == "POST", is_uncordon)
    )
    return index


def test_no_write_is_unapproved_repeated_or_unreported(
    plane, namespace, aws, slack, redis_server, bot_kubeconfig, clock, tmp_path, fault, step
):
    store = Store(redis_server.url)
    with ExitStack() as stack:
        words, button = stack.enter_context(staged(STEPS[step][0], plane, namespace, aws))
        api = stack.enter_context(ApiRelay(plane, bot_kubeconfig, tmp_path))
        redis = stack.enter_context(RedisRelay(redis_server))

        def start(name, redis_url):
            (tmp_path / name).mkdir()
            bot = Bot(tmp_path / name, slack, api.kubeconfig, redis_url, "http", aws=aws, clock=clock)
            return stack.enter_context(bot)

        def propose():
            reply = slack.next_message(lambda: slack.slash(words, ASKER))
            return slack.next_message(lambda: slack.click(reply, button, ASKER)) if button else reply

        def reported():
            plan = store.plan(plan_id)
            return None if plan.is_running or plan.has_news else plan

        first = start("first", redis.url)
        propose()  # which nobody approves
        card, striker = propose(), Striker(fault, step, first, redis_server)
        plan_id = card.buttons[0]["value"]
        api.on_arrival, redis.on_arrival = striker.at_api, striker.at_redis
        stack.callback(striker.pause_over.set)
        slack.click(card, "approve", APPROVER)
        assert striker.struck.wait(60)
        second = start("second", redis_server.url)
        if fault not in ("redis reply lost", "throttled"):
            if fault == "api fails":
                wait_for(lambda: store.plan(plan_id).entries[striker.index].detail)
            redis_server.client.delete("scalewhy:lab:turn")  # it runs out by Redis's own clock
            clock.set(clock.now() + SETTLES_AFTER + timedelta(seconds=1))
        plan = wait_for(reported)
        if fault in PAUSES:
            striker.pause_over.set()
            first.signal(signal.SIGCONT)
            wait_for(lambda: store.plan(plan_id).late_results)
            plan = wait_for(reported)
        assert "Traceback" not in first.log.read_text() + second.log.read_text()

    arrived, written = ([index_of(plan, call) for call in calls] for calls in (api.arrived, api.written))
    assert len(arrived) - len(set(arrived)) == (fault == "throttled")
    assert sorted(written) == [at for at, entry in enumerate(plan.entries) if entry.state is StepState.APPLIED]
    assert (striker.index in written) == (fault not in LOSSES or fault == "paused with the call on its way")
    assert (plan.state is State.FAILED) == (fault in LOSSES or step == "uncordon")

    trail = [each for each in store.audit("lab") if each.event.startswith("write")]
    assert {each.plan for each in trail} == {plan_id}
    assert sum(each.state == "sent" for each in trail) == len(arrived) + (fault == "paused before the call")
    assert sum(each.state == "applied" for each in trail) == len(written)

    told = [each.text for each in slack.messages if each.thread_ts == plan.thread_ts and each.ts != card.ts]
    assert not any("nothing was written" in text.lower() for text in told)
    assert any(text.startswith(":x:") for text in told) == (plan.state is State.FAILED)
    assert any("Late result" in text for text in told) == (fault in PAUSES)
    assert told
