"""What nodes and groups cost."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from playbooks.digest.extent import Extent
from playbooks.model import ids, kinds
from playbooks.model.cluster import Node
from playbooks.model.karpenter import CAPACITY_TYPE, INSTANCE_TYPE
from playbooks.model.placement import ZONE
from playbooks.model.prices import Offer, Tariff
from playbooks.model.report import Report, Verdict, Wants
from playbooks.model.unread import Gap, Unread
from playbooks.model.world import World

_TYPE_LABELS = (INSTANCE_TYPE, "beta.kubernetes.io/instance-type")
_CAPACITY_LABELS = (CAPACITY_TYPE, "eks.amazonaws.com/capacityType")
NO_PRICES = Unread("prices", "not set up", Gap.NOT_SET_UP)


def offers_of(world: World, nodes: Sequence[Node]) -> dict[str, Offer]:
    """By name. Only EC2 knows whether a node without a capacity label is Spot."""
    unlabelled = [each.instance_id for each in nodes if each.instance_id and not _label(each, _CAPACITY_LABELS)]
    instances = world.afresh().account.instances(unlabelled)
    offers = {}
    for node in nodes:
        instance = instances.get(node.instance_id)
        capacity = _label(node, _CAPACITY_LABELS) or (instance.instance_lifecycle if instance else "")
        instance_type = _label(node, _TYPE_LABELS) or (instance.instance_type if instance else "")
        offers[node.name] = Offer(instance_type, _label(node, [ZONE]) if capacity.lower() == "spot" else "")
    return offers


def tariff_for(world: World, offers: Collection[Offer]) -> Tariff:
    typed = {each for each in offers if each.instance_type}
    return world.prices(typed) if world.prices else Tariff(gap=NO_PRICES)


def with_cost(world: World, report: Report) -> Report:
    is_of_machines = report.target.kind in (kinds.NODE.name, kinds.GROUP, kinds.NODE_POOL.name)
    if not (world.prices and is_of_machines and report.verdict is Verdict.HELD and report.wants is Wants.FEWER):
        return report
    offers = _offers_in(Extent(world, report.target))
    tariff = tariff_for(world, offers)
    if offers and all(each in tariff.hourly for each in offers) and (monthly := tariff.monthly(offers)):
        what = "It costs" if len(offers) == 1 else f"Its {len(offers)} instances cost"
        return replace(
            report, monthly_cost=round(monthly, 2), cost_told=f"{what} {tariff.told(monthly)}, at {tariff.source}."
        )
    is_failure = tariff.gap is not None and tariff.gap.is_failure
    gaps = [tariff.gap.as_noted("what it costs", only_corroborates=True)] if tariff.gap and is_failure else []
    return replace(report, unread=(*report.unread, *gaps))


def _offers_in(extent: Extent) -> list[Offer]:
    if extent.target.kind != kinds.GROUP or extent.group is None:
        return list(offers_of(extent.world, [view.node for view in extent.nodes]).values())
    members = extent.group.group.instances
    instances = extent.world.afresh().account.instances(ids(members))
    spot = {name for name, each in instances.items() if each.instance_lifecycle == "spot"}
    return [Offer(each.instance_type, each.availability_zone * (each.instance_id in spot)) for each in members]


def _label(node: Node, keys: Sequence[str]) -> str:
    return next(filter(None, map(node.metadata.labels.get, keys)), "")
