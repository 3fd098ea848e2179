"""What the cluster's writer makes of each answer. Only a call that certainly wrote nothing may be made again."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from bot.errors import Unreachable
from bot.sources.cluster import writer
from bot.sources.cluster.api import ApiError
from bot.sources.writes import WriteInDoubt, WriteOvertaken, WriteRefused, WriteTurnedAway
from playbooks.model.kinds import Ref
from playbooks.model.steps import Change, DeletePod, EvictPod, Patch
from tests import manifests as m
from tests.bot.changes.in_memory import Api, no_answer

POD = Ref("lab", "Pod", "shop", "web")
PATCH = Patch(POD, "v1", "uid", (Change(("spec", "nodeName"), "old", "new"),))
DELETE, EVICT = DeletePod(POD, "uid"), EvictPod(POD, "uid", "old")
BUDGET = ApiError(429, "Cannot evict pod as it would violate the pod's disruption budget.")


def with_pod(node="old", **metadata):
    pod = m.pod("web", "shop", node)
    pod["metadata"] |= {"uid": "uid", **metadata}
    return Api([pod])


def failing(call, error):
    api = with_pod()
    api.before_next(call, error)
    return api


def raised(function, *arguments):
    try:
        function(*arguments)
    except (WriteRefused, WriteInDoubt) as error:
        return type(error)
    return None


@pytest.mark.parametrize(
    ("step", "error", "expected"),
    [
        (PATCH, ApiError(500, "etcd timed out"), WriteInDoubt),
        (PATCH, ApiError(401, "unauthorized"), WriteTurnedAway),
        (PATCH, ApiError(409, "conflict"), WriteOvertaken),
        (PATCH, ApiError(409, "the object cannot be updated"), WriteOvertaken),
        (PATCH, ApiError(422, "the server rejected our request"), WriteOvertaken),
        (PATCH, ApiError(422, "invalid value"), WriteRefused),
        (PATCH, ApiError(400, "the server rejected our request"), WriteRefused),
        (PATCH, ApiError(404, "not found"), WriteRefused),
        (DELETE, ApiError(404, "not found"), None),
        (DELETE, ApiError(409, "another uid"), WriteOvertaken),
        (EVICT, BUDGET, WriteTurnedAway),
    ],
    ids=str,
)
def test_a_failed_write(step, error, expected):
    assert raised(writer.send, failing("write", error), step) is expected


@pytest.mark.parametrize(
    ("step", "message", "named"),
    [
        (PATCH, "user cannot patch it", "patch pods in"),
        (DELETE, "user cannot delete it", "delete pods in"),
        (EVICT, "user cannot create it", "create pods/eviction in"),
        (PATCH, "a policy forbids it", "a policy forbids it"),
    ],
)
def test_a_denial_names_the_missing_permission_or_else_the_servers_reason(step, message, named):
    with pytest.raises(WriteRefused, match=named):
        writer.send(failing("write", ApiError(403, message)), step)


@pytest.mark.parametrize(
    ("step", "call", "error", "expected"),
    [
        (EVICT, "dry run", BUDGET, None),
        (EVICT, "dry run", ApiError(429, "too many requests"), WriteTurnedAway),
        (DELETE, "dry run", BUDGET, WriteTurnedAway),
        (PATCH, "read", no_answer(), WriteTurnedAway),
        (PATCH, "read", ApiError(429, "too many requests"), WriteTurnedAway),
        (PATCH, "read", ApiError(503, "unavailable"), WriteTurnedAway),
        (PATCH, "read", ApiError(403, "forbidden"), WriteRefused),
    ],
    ids=str,
)
def test_a_failed_dry_run(step, call, error, expected):
    assert raised(writer.rehearse, failing(call, error), step) is expected


def test_a_patch_of_a_kind_that_the_cluster_has_lost_is_refused():
    step = replace(PATCH, ref=Ref("lab", "Fleet", "shop", "web"), api_version="example.com/v1")
    assert raised(writer.send, with_pod(), step) is WriteRefused


@pytest.mark.parametrize(
    ("step", "api", "shows"),
    [
        (DELETE, with_pod(), False),
        (DELETE, with_pod(deletionTimestamp="2030-01-01T00:00:00Z"), True),
        (DELETE, with_pod(uid="another"), True),
        (DELETE, Api([]), True),
        (PATCH, with_pod(), False),
        (PATCH, with_pod("new"), True),
        (PATCH, with_pod("third"), None),
        (replace(PATCH, changes=(Change(("spec", "nodeName"), "old", None),)), Api([]), None),
    ],
)
def test_whether_a_write_shows(step, api, shows):
    assert writer.took_effect(api, step) is shows


def test_a_scale_without_a_count_shows_zero():
    api = SimpleNamespace(call=lambda *_: b'{"metadata": {"uid": "uid"}, "spec": {}}')
    step = Patch(Ref("lab", "Deployment", "shop", "web"), "apps/v1", "uid", (Change(("spec", "replicas"), 3, 0),))
    assert writer.took_effect(api, replace(step, subresource="scale")) is True


@pytest.mark.parametrize("error", [no_answer(), ApiError(503, "unavailable")], ids=str)
def test_a_pod_that_cannot_be_read_is_not_taken_for_gone(error):
    with pytest.raises(Unreachable):
        writer.took_effect(failing("read", error), DELETE)


@pytest.mark.parametrize("managers", [["scalewhy"], ["kubectl"], ["scalewhy", "kubectl"], []], ids=str)
def test_a_value_is_taken_back_only_if_we_alone_set_it(managers):
    fields = [{"manager": each, "fieldsV1": {"f:spec": {"f:nodeName": {}}}} for each in managers]
    found = writer.while_ours(with_pod(managedFields=fields, resourceVersion="7"), PATCH)
    assert isinstance(found, Patch) is (managers == ["scalewhy"])
    assert ("kubectl" in str(found)) is ("kubectl" in managers)


@pytest.mark.parametrize("node", ["new", None], ids=["changed", "gone"])
def test_nothing_is_taken_back_where_our_value_no_longer_is(node):
    fields = [{"manager": "scalewhy", "fieldsV1": {"f:spec": {"f:nodeName": {}}}}]
    api = with_pod(node, managedFields=fields, resourceVersion="7") if node else Api([])
    assert not isinstance(writer.while_ours(api, PATCH), Patch)
