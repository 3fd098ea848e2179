"""What stops a write when the world changes between its last check and its call."""

import pytest

from bot.commands.targets import Target
from bot.errors import BadInput
from bot.settings import ClusterSettings
from bot.sources.cluster import writer
from bot.sources.cluster.scoped import ScopedSource
from bot.sources.connection import Cluster
from bot.sources.writes import WriteOvertaken
from bot.store.store import Store
from playbooks.fixes.group_calls import objection_to_call
from playbooks.fixes.kinds.asg_timers import SetTimer
from playbooks.fixes.kinds.pod_allow_eviction import AllowEviction
from playbooks.model import kinds
from playbooks.model.fix import FixRequest
from playbooks.model.kinds import Ref
from playbooks.model.steps import Change, Patch
from playbooks.model.unread import Unread
from playbooks.views.group.view import GroupView
from tests import manifests as m
from tests.lab.bot_process import APPROVER, ASKER, LAB_CLUSTER
from tests.office import Office
from tests.saved_groups import SavedGroup


def test_a_patch_is_not_made_on_a_new_object_of_the_same_name_and_values(plane, namespace, cluster):
    hpa = m.hpa(m.workload("web", namespace, 1), m.resource("cpu", 80))
    plane.apply(hpa)
    ref, uid = Ref("lab", kinds.HPA.name, namespace, "web"), plane.get(hpa)["metadata"]["uid"]
    plane.call("DELETE", plane.path(hpa))
    plane.apply(hpa)
    with pytest.raises(WriteOvertaken):
        writer.send(cluster.api, Patch(ref, "autoscaling/v2", uid, (Change(("spec", "minReplicas"), 2, 1),)))
    assert plane.get(hpa)["spec"]["minReplicas"] == 2


def test_a_groups_setting_is_not_changed_on_a_new_group_of_the_same_name(aws, redis_server):
    group = aws.add_group("workers")
    office = Office(Cluster(ClusterSettings(**LAB_CLUSTER)), Store(redis_server.url), Target("workers", kinds.GROUP))
    request = FixRequest(Ref("lab", kinds.GROUP, "", "workers"), SetTimer("grace", 900))
    (call,) = office.desk.propose(request, ASKER, "C1", "1.0").fix.steps
    group.fields["AutoScalingGroupARN"] += "0"
    assert "replaced" in objection_to_call(GroupView.named(office.cluster.world(), "workers"), call)


def test_letting_a_pod_be_evicted_needs_a_second_person(plane, namespace, cluster, redis_server):
    pod = m.pod("job", namespace, "elsewhere")
    pod["metadata"]["annotations"] = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
    plane.apply(pod)
    desk = Office(cluster, Store(redis_server.url), None).desk
    request = FixRequest(Ref("lab", kinds.POD.name, namespace, "job"), AllowEviction())
    with plane.holding(m.node("elsewhere", taints=[{"key": "apart", "effect": "NoSchedule"}])):
        plan = desk.propose(request, APPROVER, "C1", "1.0")
    with pytest.raises(BadInput, match="second person"):
        desk.decide(plan.id, APPROVER, "2.0", approve=True)


def test_a_confined_channel_sees_no_other_namespaces_pods_on_a_node():
    saved = SavedGroup(serving=1, flags=[])
    saved.pod("payroll", saved.serving[0], "finance")
    confined = ScopedSource(saved.world().source, "shop".__eq__)
    seen = confined.pods_on(f"node-{saved.serving[0]}")
    assert (isinstance(seen, Unread), list(seen.readable)) == (True, [])
