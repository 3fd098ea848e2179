"""Forecasts of what-if, judged by the real HPA controller."""

from bot.commands.targets import Target
from bot.commands.what_if import what_if
from tests import manifests as m
from tests.lab.incidents import three_replicas_for_days
from tests.lab.processes import wait_for


def test_the_controller_goes_down_and_up_as_predicted(plane, namespace, cluster):
    deployment, hpa = three_replicas_for_days(plane, namespace)

    def predicted_and_reached(memory, maximum):
        settings = [f"memory={memory}", f"max={maximum}", "window=0"]
        count = what_if(cluster.world(), Target("checkout", namespace=namespace), settings).replicas_after
        metrics, down = (m.resource("cpu", 80), m.resource("memory", memory)), {"stabilizationWindowSeconds": 0}
        plane.apply(m.hpa(deployment, *metrics, minimum=2, maximum=maximum, down=down))
        wait_for(
            lambda: plane.get(hpa)["status"]["currentReplicas"] == plane.get(hpa)["status"]["desiredReplicas"] == count
        )
        return count, plane.replicas(deployment)

    assert predicted_and_reached(92, 10) == (2, 2)
    assert predicted_and_reached(50, 4) == (4, 4)  # the first pass asks for 3 only
    assert plane.writes_by_scalewhy(namespace) == []
