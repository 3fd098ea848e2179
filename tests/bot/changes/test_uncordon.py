"""The uncordon after a drain that failed, on the real API server."""

import json

import msgspec
import pytest

from bot.commands.targets import Target
from bot.settings import ClusterSettings
from bot.sources.connection import Cluster
from bot.store.records import State, StepState
from bot.store.store import Store
from playbooks.fixes.kinds.node_drain import DrainNodes
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from tests import manifests as m
from tests.lab.bot_process import APPROVER, ASKER, LAB_CLUSTER
from tests.lab.incidents import settle
from tests.lab.relays import DROP, ApiRelay
from tests.office import Office

APART = {"key": "lab/uncordon", "effect": "NoSchedule"}
FULL, EMPTY, SPARE = (m.node(name, f"i-0{name}", {"pool": "uncordon"}, [APART]) for name in ("full", "empty", "spare"))


@pytest.fixture
def relay(plane, bot_kubeconfig, tmp_path, monkeypatch):
    with ApiRelay(plane, bot_kubeconfig, tmp_path) as relay:
        monkeypatch.setenv("KUBECONFIG", str(relay.kubeconfig))
        yield relay


@pytest.fixture
def office(relay, redis_server):
    return Office(Cluster(ClusterSettings(**LAB_CLUSTER)), Store(redis_server.url), Target("full", kinds.NODE.name))


@pytest.fixture
def stalled(office, plane, namespace):
    """A drain of two nodes that has cordoned both, and waits for a replacement that never comes."""
    deployment = m.workload("web", namespace, 2)
    deployment["spec"]["template"]["spec"] |= {"nodeSelector": {"pool": "uncordon"}, "tolerations": [APART]}
    with plane.holding(FULL, deployment):
        settle(plane, deployment)
        with plane.holding(EMPTY, SPARE), plane.controllers_paused():
            request = FixRequest(Ref("lab", kinds.NODE.name, "", "full"), DrainNodes(("full", "empty")))
            plan = office.desk.propose(request, ASKER, "C1", "1.0")
            yield office.look(office.desk.decide(plan.id, APPROVER, "2.0", approve=True))


def is_cordoned(plane, node):
    return plane.get(node)["spec"].get("unschedulable", False)


def is_uncordon(call):
    return call.is_write and b'"remove"' in call.body


def uncordons(relay):
    return [call.name for call in relay.arrived if is_uncordon(call)]


def cordon_by_hand(plane, node):
    for value in (None, True):
        plane.patch(node, {"spec": {"unschedulable": value}})


def test_with_one_node_gone_the_other_is_uncordoned_once_and_audited(office, plane, relay, stalled):
    plane.call("DELETE", plane.path(EMPTY))
    plan = office.look(stalled, minutes=6)
    assert (plan.state, is_cordoned(plane, FULL)) == (State.FAILED, False)
    assert office.trail(plan)[-3:] == [("full", "sent"), ("full", "applied"), ("empty", "skipped")]
    plane.patch(FULL, {"spec": {"unschedulable": True}})
    office.look(plan, minutes=1)
    assert (uncordons(relay), is_cordoned(plane, FULL)) == (["full"], True)


def test_an_operators_cordon_stays_even_if_it_comes_between_the_look_and_the_call(office, plane, relay, stalled):
    cordon_by_hand(plane, FULL)
    relay.on_arrival = lambda call: cordon_by_hand(plane, EMPTY) if is_uncordon(call) else None
    office.look(stalled, minutes=6)
    plan = office.ended(stalled)
    assert (plan.state, is_cordoned(plane, FULL), is_cordoned(plane, EMPTY)) == (State.FAILED, True, True)
    assert [entry.state for entry in plan.fallback_journal] == [StepState.SKIPPED] * 2


def test_the_cordon_of_a_later_drain_stays(office, plane, relay, stalled):
    (cordon, *_) = (each for each in office.store.audit("lab") if each.event == "write")
    office.store.record(msgspec.structs.replace(cordon, plan="lab:later"))
    office.look(stalled, minutes=6)
    assert uncordons(relay) == ["empty"]


@pytest.mark.parametrize(("verdict", "sent"), [(429, 2), (DROP, 1)])
def test_only_an_uncordon_that_was_turned_away_is_sent_again(office, plane, relay, stalled, verdict, sent):
    relay.fail(is_uncordon, verdict)
    assert (office.look(stalled, minutes=6).state, is_cordoned(plane, EMPTY)) == (State.APPROVED, False)
    plan = office.ended(stalled)
    assert (plan.state, uncordons(relay).count("full")) == (State.FAILED, sent)
    assert is_cordoned(plane, FULL) == ("full may still be cordoned" in plan.outcome) == (verdict == DROP)


def test_a_bot_that_may_no_longer_write_names_the_nodes_that_stay_cordoned(office, relay, stalled):
    office.configure(approvers=[])
    plan = office.look(stalled)
    assert (plan.state, uncordons(relay), plan.outcome.count("may still be cordoned")) == (State.FAILED, [], 2)


@pytest.mark.parametrize(("had_given_up", "sent"), [(False, ["full", "empty"]), (True, [])])
def test_a_drain_of_format_2_goes_on_without_repeating_an_uncordon(
    office, relay, redis_server, stalled, had_given_up, sent
):
    key = f"scalewhy:lab:plan:{stalled.id.partition(':')[2]}"
    stored = json.loads(redis_server.client.get(key))
    fields = list(stored)[: list(stored).index("inverses") + 1]
    old = {name: stored[name] for name in fields} | {"version": 2}
    old["journal"] = [{name: each[name] for name in ("state", "at", "detail")} for each in old["journal"]]
    redis_server.client.set(key, json.dumps(old | {"gave_up_at": old["changed_at"] if had_given_up else None}))
    assert (office.look(stalled, minutes=6).state, uncordons(relay)) == (State.FAILED, sent)
