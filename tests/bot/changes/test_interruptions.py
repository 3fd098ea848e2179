"""Pauses, throttling, dropped reads and lost replies between an approval and its result."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest

from bot.commands.targets import Target
from bot.errors import BadInput, ChatDown, StoreDown
from bot.settings import ClusterSettings, Settings
from bot.slack.approving import Approving
from bot.slack.services import Services
from bot.sources.aws import writer as aws_writer
from bot.sources.cluster import writer
from bot.sources.connection import Cluster
from bot.store.records import State, StepState
from bot.store.store import Store
from playbooks.model import kinds
from tests.lab.bot_process import APPROVER, LAB_CLUSTER
from tests.lab.incidents import hook_holds_scale_in, three_replicas_for_days
from tests.lab.relays import DROP, ApiRelay, RedisRelay
from tests.office import Office


def buttons(message):
    return [each["action_id"] for block in message.blocks if block["type"] == "actions" for each in block["elements"]]


def claims_nothing_was_written(office):
    return any("nothing was written" in each.text.lower() for each in office.posted)


def pause_before_the_call(monkeypatch, module, meanwhile):
    send = module.send

    def paused(*arguments):
        monkeypatch.setattr(module, "send", send)
        meanwhile()
        send(*arguments)

    monkeypatch.setattr(module, "send", paused)


class TestAPatch:
    @pytest.fixture
    def relay(self, plane, bot_kubeconfig, tmp_path, monkeypatch):
        with ApiRelay(plane, bot_kubeconfig, tmp_path) as relay:
            monkeypatch.setenv("KUBECONFIG", str(relay.kubeconfig))
            yield relay

    @pytest.fixture
    def office(self, plane, namespace, relay, redis_server):
        three_replicas_for_days(plane, namespace)
        cluster = Cluster(ClusterSettings(**LAB_CLUSTER))
        return Office(cluster, Store(redis_server.url), Target("checkout", namespace=namespace))

    def test_a_replica_that_wakes_after_its_step_was_settled_sends_nothing(self, office, relay, monkeypatch):
        plan = office.approved()
        pause_before_the_call(monkeypatch, writer, lambda: office.ended(plan))
        plan = office.look(plan)
        assert (plan.state, relay.arrived, claims_nothing_was_written(office)) == (State.FAILED, [], False)
        assert [state for _, state in office.trail(plan)] == ["sent", "not_applied", "not_applied"]
        assert (len(office.posted), plan.journal[0].is_certain) == (2, True)

    def test_a_call_that_lands_after_the_outcome_is_audited_and_posted_with_undo(self, office, relay):
        plan = office.approved()
        relay.on_arrival = lambda call: office.ended(plan) and None if call.is_write else None
        plan = office.look(plan)
        assert (plan.state, len(relay.written), claims_nothing_was_written(office)) == (State.FAILED, 1, False)
        assert [state for _, state in office.trail(plan)] == ["sent", "not_applied", "applied"]
        assert [buttons(each) for each in office.posted] == [["again"], ["undo", "again"]]
        assert "80 → 92" in office.posted[-1].text
        office.look(plan, minutes=1)
        assert len(office.posted) == 2

    def test_a_call_that_lands_after_its_sender_gave_up_is_noticed(self, office, relay, plane):
        relay.fail(lambda call: call.is_write, DROP)
        plan = office.ended(office.approved())
        (held_up,) = relay.arrived
        plane.call(held_up.method, held_up.path, json.loads(held_up.body), "json-patch+json")
        assert office.store.claim_due("lab", office.clock() + timedelta(minutes=1), timedelta()) == plan.id
        plan = office.look(plan, minutes=1)
        assert (office.trail(plan)[-1][1], len(office.posted), len(relay.arrived)) == ("applied", 2, 1)

    @pytest.mark.parametrize("call", ["is_write", "is_dry_run"])
    def test_a_throttled_call_is_made_again_after_retry_after(self, office, relay, call):
        plan, relay.retry_after = office.approved(), 90
        relay.fail(lambda each: getattr(each, call), 429)
        assert office.look(plan).state is State.APPROVED
        assert (office.look(plan, seconds=45).state, relay.written) == (State.APPROVED, [])
        assert (office.look(plan, seconds=46).state, len(relay.written)) == (State.WATCHING, 1)

    @pytest.mark.parametrize("verdict", [DROP, 503])
    def test_a_failed_read_puts_the_step_off(self, office, relay, verdict):
        plan = office.approved()
        relay.fail(lambda call: call.method == "GET", verdict)
        assert (office.look(plan).state, relay.arrived) == (State.APPROVED, [])
        assert (office.look(plan).state, len(relay.written)) == (State.WATCHING, 1)


class TestAGroup:
    @pytest.fixture
    def relay(self, redis_server):
        with RedisRelay(redis_server) as relay:
            yield relay

    @pytest.fixture
    def office(self, aws, relay):
        hook_holds_scale_in(aws, "orders")
        return Office(Cluster(ClusterSettings(**LAB_CLUSTER)), Store(relay.url), Target("orders", kinds.GROUP))

    def test_a_replica_that_wakes_after_its_step_was_settled_sends_nothing(self, aws, office, monkeypatch):
        plan = office.approved("asg.abandon")
        pause_before_the_call(monkeypatch, aws_writer, lambda: office.ended(plan))
        assert (office.look(plan).state, aws.writes, claims_nothing_was_written(office)) == (State.FAILED, [], False)

    def test_a_step_that_missed_its_deadline_is_checked_again_before_it_is_sent(self, aws, office, monkeypatch):
        plan = office.approved("asg.abandon")
        pause_before_the_call(monkeypatch, aws_writer, lambda: office.look(plan, seconds=40))
        assert (office.look(plan).journal[0].state, aws.writes) == (StepState.PENDING, [])
        assert (office.look(plan).state, len(aws.writes)) == (State.WATCHING, 2)

    def test_a_check_from_before_a_pause_is_not_acted_on(self, aws, office):
        plan = office.approved("asg.abandon")
        aws.after("GetConsoleOutput", lambda: setattr(office, "ahead", timedelta(hours=1)))
        assert (office.look(plan).state, office.look(plan).state, aws.writes) == (State.APPROVED, State.EXPIRED, [])

    def test_a_write_in_doubt_counts_against_the_cap(self, aws, office):
        office.configure(removal_cap={"instances": 2})
        aws.fail("CompleteLifecycleAction", "InternalFailure", "Oops", status=500)
        assert office.ended(office.approved("asg.abandon")).journal[0].state is StepState.NOT_APPLIED
        with pytest.raises(BadInput, match="of which 2 are used"):
            office.propose("asg.abandon")

    def test_contention_halfway_only_delays_the_plan(self, aws, office):
        call = "CompleteLifecycleAction"
        aws.after(call, lambda: aws.fail(call, "ResourceContention", "You already have a pending update", status=500))
        plan = office.ended(office.approved("asg.abandon"))
        assert (plan.state, len(aws.writes)) == (State.WATCHING, 3)

    def test_a_call_that_is_always_turned_away_ends_the_plan_with_an_offer_to_propose_again(self, aws, office):
        aws.throttle("CompleteLifecycleAction", 100)
        plan = office.ended(office.approved("asg.abandon"))
        assert (plan.state, len(aws.writes), buttons(office.posted[-1])) == (State.FAILED, 6, ["again"])
        assert claims_nothing_was_written(office)

    @pytest.mark.parametrize("event", ["approved", "write", "write-result", "outcome"])
    def test_a_transaction_whose_reply_is_lost_counts_once(self, aws, office, relay, caplog, event):
        caplog.set_level("INFO", "bot.audit")
        losses = [True]
        relay.on_arrival = lambda data: f'"event":"{event}"'.encode() in data and losses and losses.pop()
        plan = office.look(office.approved("asg.abandon"))
        logged = [json.loads(each.getMessage())["event"] for each in caplog.records if each.name == "bot.audit"]
        assert logged == [each.event for each in office.store.audit("lab")]
        assert logged == ["proposed", "approved", *["write", "write-result"] * 2, "outcome"]
        assert (plan.state, len(aws.writes), losses) == (State.WATCHING, 2, [])

    def test_an_approval_that_redis_never_confirms_is_not_called_refused(self, office, relay, caplog):
        def lose_and_stay_down(data):
            relay.is_down = b'"event":"approved"' in data
            return relay.is_down

        plan, relay.on_arrival = office.propose("asg.abandon"), lose_and_stay_down
        with pytest.raises(StoreDown, match="may have stored"):
            office.desk.decide(plan.id, APPROVER, "2.0", approve=True)
        assert ('"event":"approved"' in caplog.text, '"event":"refused"' in caplog.text) == (True, False)

    @pytest.mark.parametrize(("failures", "is_mentioned"), [(1, False), (99, True)])
    def test_a_result_that_slack_answers_with_a_500_is_posted_twice_at_most(self, office, failures, is_mentioned):
        posts, updates = [], []

        def post(_, message, __):
            posts.append(message)
            if len(posts) <= failures:
                raise ChatDown("internal_error", may_have_arrived=True)

        chat = SimpleNamespace(user_id="U0BOT", post=post, update=lambda *arguments: updates.append(arguments[-1]))
        services = Services(Settings(), office.clusters, office.store, office.clock, chat)
        plan = office.approved("asg.abandon")
        office.ahead += timedelta(hours=1)
        office.lifecycle = Approving(services, office.desk).lifecycle()
        for _ in range(16):
            plan = office.look(plan, seconds=10)
        assert (len(posts), plan.announced) == (2, State.EXPIRED)
        assert ("may lack it" in str(updates[-1].blocks)) is is_mentioned
