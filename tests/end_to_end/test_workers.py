"""The front and its workers as processes."""

import threading

from tests.lab.bot_process import ASKER, LAB_CLUSTER, Bot
from tests.lab.incidents import hook_holds_scale_in, three_replicas_for_days
from tests.lab.processes import wait_for


def test_a_command_is_answered_though_its_worker_dies_in_the_middle(aws, slack, redis_server, tmp_path):
    hook_holds_scale_in(aws)
    struck = threading.Event()

    def strike(_):
        if not struck.is_set():
            struck.set()
            bot.kill_worker()

    with Bot(tmp_path, slack, "/nonexistent", redis_server.url, aws=aws) as bot:
        aws.faults.on_arrival = strike
        answer = slack.next_message(lambda: slack.slash("asg/orders-worker", ASKER))
        assert (struck.is_set(), bool(answer.fix_buttons), len(slack.messages)) == (True, True, 1)

        worker = bot.worker_pid()
        bot.process.kill()
        wait_for(lambda: bot.worker_pid() is None)
        assert worker is not None


def test_a_cluster_may_have_a_worker_of_its_own(plane, namespace, slack, redis_server, bot_kubeconfig, tmp_path, say):
    three_replicas_for_days(plane, namespace)
    folders = [tmp_path / name for name in ("front", "worker")]
    for each in folders:
        each.mkdir()
    front = Bot(folders[0], slack, "/nonexistent", redis_server.url, flags=["--no-worker-for", LAB_CLUSTER["name"]])
    worker = Bot(folders[1], slack, bot_kubeconfig, redis_server.url, flags=["--worker-for", LAB_CLUSTER["name"]])
    with front, worker:
        assert (front.worker_pid(), bool(say(f"checkout -n {namespace}").fix_buttons)) == (None, True)
        assert 'cluster="lab",kind="question",outcome="done"} 1' in worker.metrics()
