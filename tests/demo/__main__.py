import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.demo import story
from tests.demo.channel import Channel
from tests.demo.saved_incidents import explain_saved_incidents
from tests.lab import programs
from tests.lab.bot_process import Bot, documented_rules
from tests.lab.control_plane import DOWNSCALE_WINDOW, ControlPlane
from tests.lab.incidents import three_replicas_for_days
from tests.lab.redis_server import RedisServer
from tests.lab.slack import Slack


def main():
    try:
        programs.install()
    except programs.Unavailable as reason:
        print(f"The live demo can't run here: {reason}. Explaining saved incidents instead.")
        explain_saved_incidents()
        return
    print("Starting a Kubernetes control plane, Redis, a Slack stand-in and the bot, all on loopback ...", flush=True)
    with ExitStack() as stack:
        plane, redis, slack = (stack.enter_context(part) for part in (ControlPlane(), RedisServer(), Slack()))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        deployment, _ = three_replicas_for_days(plane, stack.enter_context(plane.namespace("shop")))
        read, write = documented_rules()
        stack.enter_context(Bot(folder, slack, plane.kubeconfig_allowing(read + write), redis.url))
        print(
            "\nshop/checkout has sat at 3 replicas, with a minimum of 2, memory at 61% and cpu at 14% of 80% targets."
            f"\nThe HPA controller is real; its 5-minute window is cut to {DOWNSCALE_WINDOW} seconds here."
        )
        (story.interact if sys.stdin.isatty() else story.play)(Channel(slack), plane, deployment)


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the lab's processes are stopped too
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
