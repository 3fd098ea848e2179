from playbooks.controllers.scheduler.layout import Emptied, Moves, Stranded
from playbooks.model.placement import ZONE
from playbooks.views.node.destinations import layout_of
from tests import manifests as m
from tests.saved import world_of

WEB = {"matchLabels": {"app": "web"}}


def web(name, node, cpu="100m", **spec):
    pod = m.pod(name, "shop", node, {"cpu": cpu}, **spec)
    pod["metadata"]["labels"] = {"app": "web"}
    return pod


def find_destinations(*documents, afterwards=Emptied.IS_REMOVED):
    """Of the pods on the node named old."""
    layout = layout_of(world_of(list(documents)))
    moves = layout.empty({"old"}, layout.pods.on("old"), afterwards)
    return moves.destinations if isinstance(moves, Moves) else moves


def obstacles(stranded):
    assert isinstance(stranded, Stranded)
    return {node: [each.kind for each in found] for node, found in stranded.obstacles.items()}


def across_zones(**spread):
    """One pod in each of three zones."""
    spreads = [{"topologyKey": ZONE, "maxSkew": 1, "labelSelector": WEB, **spread}]
    for zone, name in zip("abc", ("old", "second", "third"), strict=True):
        yield m.node(name, labels={ZONE: zone})
        yield web(f"on-{name}", name, topologySpreadConstraints=spreads)


def test_pods_that_would_each_fit_alone_compete_for_the_room():
    stranded = find_destinations(
        m.node("old"), m.node("other", cpu="3"), web("a", "old", "2"), web("b", "old", "1500m")
    )
    assert stranded.pod.name == "b"
    assert [each.text for each in stranded.obstacles["other"]] == ["cpu 1500m asked, 1000m free"]


def test_the_largest_pod_chooses_first():
    nodes = m.node("old"), m.node("first", cpu="2"), m.node("second", cpu="1")
    assert find_destinations(*nodes, web("a", "old", "1"), web("b", "old", "2")) == {
        "shop/a": "second",
        "shop/b": "first",
    }


def test_pods_compete_for_the_last_pod_slot():
    nodes = m.node("old"), m.node("other", pods="2")
    assert obstacles(find_destinations(*nodes, web("a", "old"), web("b", "old"), web("c", "other"))) == {
        "other": ["room"]
    }


def test_a_pod_that_has_moved_repels_the_next():
    term = {"topologyKey": "host", "labelSelector": WEB}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    nodes = [m.node(name, labels={"host": name}) for name in ("old", "other")]
    stranded = find_destinations(*nodes, web("a", "old", affinity=apart), web("b", "old", affinity=apart))
    assert obstacles(stranded) == {"other": ["anti-affinity"]}


def test_a_node_that_stays_cordoned_still_counts_as_a_spread_domain():
    assert obstacles(find_destinations(*across_zones(), afterwards=Emptied.IS_CORDONED)) == {
        "second": ["spread"],
        "third": ["spread"],
    }


def test_a_node_that_goes_takes_its_spread_domain_with_it():
    assert find_destinations(*across_zones()) == {"shop/on-old": "second"}


def test_a_node_that_goes_can_leave_too_few_spread_domains():
    assert obstacles(find_destinations(*across_zones(minDomains=3))) == {"second": ["spread"], "third": ["spread"]}


def test_a_node_that_stays_cordoned_is_no_spread_domain_for_a_pod_that_honors_taints():
    assert find_destinations(*across_zones(nodeTaintsPolicy="Honor"), afterwards=Emptied.IS_CORDONED) == {
        "shop/on-old": "second"
    }
