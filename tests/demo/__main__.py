import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.demo import story
from tests.demo.channel import Channel
from tests.demo.saved_incidents import explain_saved_incidents
from tests.lab import chart, programs
from tests.lab.aws import Aws
from tests.lab.bot_process import LAB_CLUSTER, Bot
from tests.lab.burst import Burst
from tests.lab.control_plane import ControlPlane
from tests.lab.estate import two_nodes_held
from tests.lab.incidents import GPU_BOOT, gpu_node_comes_too_late, hook_holds_scale_in, three_replicas_for_days
from tests.lab.prometheus import Prometheus
from tests.lab.redis_server import RedisServer
from tests.lab.slack import CHANNEL, Slack
from tests.lab.state_metrics import days_and_flat_nights


def main():
    try:
        programs.install()
    except programs.Unavailable as reason:
        print(f"The live demo can't run here: {reason}. Explaining saved incidents instead.")
        explain_saved_incidents()
        return
    print("Starting a Kubernetes control plane, Redis, Prometheus, Slack and AWS stand-ins and the bot ...", flush=True)
    with ExitStack() as stack:
        plane, redis, slack, aws = map(stack.enter_context, (ControlPlane(), RedisServer(), Slack(), Aws()))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        prometheus = stack.enter_context(Prometheus())
        deployment, hpa = three_replicas_for_days(plane, stack.enter_context(plane.namespace("shop")))
        prometheus.fill(days_and_flat_nights(hpa, int(time.time()), days=2, night=1, held_at=3))
        hook_holds_scale_in(aws, stop_short=GPU_BOOT)
        # Skips the time that the two instances take to shut down.
        aws.after("CompleteLifecycleAction", lambda: aws.after("CompleteLifecycleAction", lambda: aws.advance(25)))
        stack.enter_context(gpu_node_comes_too_late(plane, aws))
        burst = stack.enter_context(Burst(plane, aws, stack.enter_context(plane.namespace("web"))))
        burst.come_and_go()
        burst.end_the_window()
        stack.enter_context(two_nodes_held(plane, aws, stack.enter_context(plane.namespace("billing"))))
        _, kubeconfig = chart.grant_access(plane, writes=chart.ALL_WRITES)
        settings = {"alerts": {"channels": [CHANNEL]}, "clusters": [LAB_CLUSTER | {"prometheus": prometheus.url}]}
        stack.enter_context(Bot(folder, slack, kubeconfig, redis.url, aws=aws, **settings))
        (story.interact if sys.stdin.isatty() else story.play)(Channel(slack), plane, deployment)


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the lab's processes are stopped too
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
