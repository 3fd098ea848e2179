import pytest

from bot.commands.alerts import Alert
from bot.commands.catalog import catalog_of
from bot.errors import BadInput
from tests import manifests as m
from tests.saved_groups import SavedGroup


@pytest.fixture(scope="module")
def catalog():
    saved = SavedGroup(flags=())
    for namespace, name in (("shop", "checkout"), ("test", "checkout"), ("shop", "cart"), ("watch", "exporter")):
        workload = m.workload(name, namespace, 2)
        saved.objects += [workload, m.hpa(workload, m.resource("cpu", 80), name=f"{name}-hpa")]
    saved.objects.append(m.node("ip-10-0-1-2.ec2.internal"))
    return catalog_of(saved.world())


@pytest.mark.parametrize(
    ("text", "subjects"),
    [
        ("HPA shop/checkout-hpa has been running at max replicas. job=exporter", ["hpa/shop/checkout-hpa"]),
        ('{deployment="checkout", namespace="watch", exported_namespace="test"}', ["hpa/test/checkout-hpa"]),
        ("Triggered on kube_deployment:checkout,kube_namespace:shop; see cart", ["hpa/shop/checkout-hpa"]),
        ("*Checkout* is slow.", ["hpa/shop/checkout-hpa", "hpa/test/checkout-hpa"]),
        ("Pod shop/cart-7d9f-x2k is crash looping", ["hpa/shop/cart-hpa"]),
        ("Pod shop/cart-7d9f-x2k has been Pending for 15m", ["pod/shop/cart-7d9f-x2k"]),
        ("<http://ip-10-0-1-2.ec2.internal|ip-10-0-1-2.ec2.internal> is not ready.", ["node/ip-10-0-1-2.ec2.internal"]),
        ("AutoScalingGroupName: workers, for cart", ["asg/workers"]),
        ("Launching i-0123456789abcdef0 failed", ["instance/i-0123456789abcdef0"]),
        ("node: ip-10-0-1-2.ec2.internal job: exporter receiver: workers", ["node/ip-10-0-1-2.ec2.internal"]),
        ("namespace: shop pod: cart-5d8f-abcde team: workers", ["hpa/shop/cart-hpa"]),
        ("deployment: cart <https://runbooks.example.com/services/cart>", ["hpa/shop/cart-hpa"]),
        ("checkouts and carts are down", []),
    ],
)
def test_an_alert_is_about_what_it_names(catalog, text, subjects):
    assert [*map(str, Alert(text).subjects(catalog, "default"))] == subjects


def test_a_labelled_name_that_does_not_exist_is_not_replaced_by_another(catalog):
    with pytest.raises(BadInput, match="deploy/basket"):
        Alert("deployment: basket, like cart").subjects(catalog, "default")


@pytest.mark.parametrize(
    "text",
    [
        "HPA shop/web has been at its maximum for 15 minutes on cluster staging.",
        "*Cluster*\nstaging",
        "cluster=staging prometheus_cluster=prod",
        'cluster="arn:aws:eks:eu-west-1:111122223333:cluster/staging"',
    ],
)
def test_an_alert_about_another_cluster_is_never_taken_for_this_one(text):
    assert (Alert(text).labelled_clusters, Alert(text).cluster_among(["prod"])) == (["staging"], None)
