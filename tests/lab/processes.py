"""Child processes, ports and waiting."""

import os
import socket
import subprocess
import time

# No test or demo may reach a real account, or the user's own cluster.
SEALED = {
    "AWS_ACCESS_KEY_ID": "lab",
    "AWS_SECRET_ACCESS_KEY": "lab",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/nonexistent/aws-config",
    "AWS_SHARED_CREDENTIALS_FILE": "/nonexistent/aws-credentials",
    "KUBECONFIG": "/nonexistent/kubeconfig",
    "NO_PROXY": "127.0.0.1,localhost",
    "no_proxy": "127.0.0.1,localhost",
}
_INHERITED = ("AWS_", "KUBERNETES_", "SLACK_", "SCALEWHY_", "HTTP_PROXY", "HTTPS_PROXY")


def sealed_environment(**extra):
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith(_INHERITED)}
    return kept | SEALED | {name: str(value) for name, value in extra.items()}


def free_port():
    """Left in TIME_WAIT: for a minute the kernel gives it to nobody else, but a server can bind it by number."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


def spawn(log, *command, env=None, group=None):
    with log.open("ab") as output:
        environment = env or sealed_environment()
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, process_group=group
        )


def kill(process):
    process.kill()
    process.wait()


def wait_for(holds, seconds=60):
    """The first true result. Connection errors count as "not yet"."""
    deadline, last = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if last := holds():
                return last
        except OSError as error:
            last = error
        time.sleep(0.1)
    raise TimeoutError(f"still not true after {seconds} s: {last}")
