"""What a hold costs: the requests of surplus replicas, or idle instances."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from playbooks import wording
from playbooks.controllers.scheduler.fit import requests_of
from playbooks.digest.extent import Extent
from playbooks.judge.registry import RULES
from playbooks.model import IN_SERVICE, Member, kinds
from playbooks.model.aws.machines import InstanceType
from playbooks.model.cluster import is_gpu
from playbooks.model.fix import ReplicasAtMost
from playbooks.model.quantity import MEBIBYTE
from playbooks.model.report import Report, Wants
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.group.surplus import surplus_in_service
from playbooks.views.group.view import GroupView
from playbooks.views.launch.view import LaunchView
from playbooks.views.workload.view import WorkloadView

GIBIBYTE = 1024 * MEBIBYTE
# For ranking only: roughly how they are priced against one core.
CORES_A_GIBIBYTE, CORES_A_GPU, CORES_IF_UNKNOWN = 1 / 8, 16, 2


@dataclass(frozen=True)
class Waste:
    replicas: int = 0
    instances: int = 0
    instance_hours: float = 0
    cores: float = 0
    gibibytes: float = 0
    gpus: float = 0
    is_upper_bound: bool = False

    def __add__(self, other: "Waste") -> "Waste":
        sums = {name: mine + getattr(other, name) for name, mine in vars(self).items()}
        return Waste(**sums | {"is_upper_bound": self.is_upper_bound or other.is_upper_bound})

    @property
    def weight(self) -> float:
        known = self.cores + self.gibibytes * CORES_A_GIBIBYTE + self.gpus * CORES_A_GPU
        return known or self.instances * CORES_IF_UNKNOWN

    def __str__(self) -> str:
        amounts = {"cpu": self.cores, "GiB": self.gibibytes, "GPU": self.gpus}
        sizes = ", ".join(f"{wording.number(amount)} {unit}" for unit, amount in amounts.items() if amount)
        counts = {"surplus replica": self.replicas, "idle instance": self.instances}
        what = wording.names([wording.plural(count, noun) for noun, count in counts.items() if count])
        if not what:
            return ""
        hours = f", {wording.number(self.instance_hours)} instance-hours so far" if self.instance_hours >= 1 else ""
        return f"{'up to ' * self.is_upper_bound}{what}{f' ({sizes})' if sizes else ''}{hours}"


def waste_of(extent: Extent, report: Report, since: datetime) -> Waste:
    first, hours = report.findings[0], _hours(since, extent.world.now)
    if extent.workload_view and first.wants is not Wants.FEWER and first.code in RULES:
        return Waste()  # it is too small, or it swings
    if extent.workload_view and not first.code.startswith("pods."):
        return _of_replicas(extent, extent.workload_view, report)
    if extent.target.kind == kinds.GROUP and extent.group:
        return _of_group(extent.group, report, since)
    # Where the wrong pods go, the cost is the nodes that they leave occupied.
    names = (
        first.facts.get("spared_nodes") or first.facts.get("nodes") or ()
        if extent.workload_view
        else [extent.target.name]
    )
    is_idle = first.code == "node.idle-requests" or extent.workload_view is not None
    views = (view for view in extent.nodes if view.node.name in names)
    nodes = [view.node for view in views if is_idle or view.utilization.own_share <= DEFAULT_THRESHOLD]
    capacity = sum(
        (Counter({name: q.milli for name, q in node.status.capacity.items()}) for node in nodes), Counter[str]()
    )
    return Waste(instances=len(nodes), instance_hours=hours * len(nodes)) + amounts(capacity, 1)


def _of_replicas(extent: Extent, workload_view: WorkloadView, report: Report) -> Waste:
    """Down to where the best fix would take it. Without one, down to what the working metrics or the minimum allow."""
    count = workload_view.replicas or 0
    goals = [fix.effect.done_when for fix in report.fixes]
    needed = min((goal.replicas for goal in goals if isinstance(goal, ReplicasAtMost)), default=None)
    is_upper_bound, next_pass = False, workload_view.next_pass if needed is None else None
    if needed is None and next_pass and next_pass.asked is not None and next_pass.asked < count:
        needed, is_upper_bound = next_pass.within_bounds(next_pass.asked), bool(next_pass.failing)
    if needed is None:
        is_by_one = report.findings[0].code in ("hpa.rounding", "hpa.tolerance")
        keda = workload_view.scaled_object
        without_hpa = keda.lowest_count if keda else count
        lowest = next_pass.minimum if next_pass else without_hpa
        needed = count - 1 if is_by_one else min(count, lowest)
        is_upper_bound = not is_by_one and needed < count
    surplus = max(0, max(count, len(extent.pods)) - needed)
    template = workload_view.workload.spec.template if workload_view.workload else None
    planned = template.spec if template else None
    spec = extent.pods[0].spec if extent.pods else planned
    return Waste(surplus, is_upper_bound=is_upper_bound) + amounts(requests_of(spec) if spec else Counter(), surplus)


def _of_group(view: GroupView, report: Report, since: datetime) -> Waste:
    """Instances that run without serving, and those beyond the desired capacity or, failing that, the minimum."""
    group, now = view.group, view.world.now
    waiting = [each for each in group.instances if each.lifecycle_state not in (IN_SERVICE, "Terminated")]
    if report.findings[0].code.startswith("launch.") and (launches := LaunchView(view, "")).sees_nodes:
        waiting = list({each.instance_id: each for each in (*waiting, *_not_up(launches))}.values())
    serving, spare, is_upper_bound = group.members_in(IN_SERVICE), surplus_in_service(group), False
    if not waiting and not spare and report.findings[0].code.startswith("asg."):
        spare, is_upper_bound = max(0, group.capacity - view.minimum), True
    idle = [(each, view.in_state_since(each.instance_id) or since) for each in waiting]
    idle += [(each, since) for each in serving[: spare // max(1, serving[0].weighted_capacity)]] if serving else []
    wastes = (Waste(instances=1, instance_hours=_hours(start, now)) + _size_of(view, each) for each, start in idle)
    return sum(wastes, Waste(is_upper_bound=is_upper_bound))


def _not_up(launches: LaunchView) -> list[Member]:
    return [each.member for each in launches.present if each.member and not each.is_up]


def _size_of(view: GroupView, member: Member) -> Waste:
    found = view.world.account.instance_type(member.instance_type) if member.instance_type else None
    if not isinstance(found, InstanceType):
        return Waste()
    gpus = sum(each.count for each in found.gpu_info.gpus)
    return Waste(cores=found.v_cpu_info.default_v_cpus, gibibytes=found.memory_info.size_in_mi_b / 1024, gpus=gpus)


def amounts(each: Counter[str], count: int) -> Waste:
    gpus = sum(milli for name, milli in each.items() if is_gpu(name))
    return Waste(
        cores=each["cpu"] * count / 1000, gibibytes=each["memory"] * count / GIBIBYTE, gpus=gpus * count / 1000
    )


def _hours(start: datetime, end: datetime) -> float:
    return max(0, (end - start).total_seconds()) / 3600
