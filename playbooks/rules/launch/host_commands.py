"""Commands for what only the host can tell."""

from playbooks import wording


def console_command(instance_id: str, *, is_running: bool) -> str:
    latest = {"Latest": True} if is_running else {}
    return wording.aws("ec2", "GetConsoleOutput", {"InstanceId": instance_id, **latest, "Output": "text"})


def on_host(instance_id: str, *commands: str) -> list[str]:
    return [wording.aws("ssm", "StartSession", {"Target": instance_id}), *commands]


JOINING = (
    "sudo tail -n 50 /var/log/cloud-init-output.log",
    "sudo journalctl -u nodeadm-config -u nodeadm-run -u kubelet --no-pager -n 100",
)
READINESS = ("sudo journalctl -u kubelet -u containerd --no-pager -n 100", "ls /etc/cni/net.d")
GPU = ("nvidia-smi", "sudo dmesg | grep -i -e nvrm -e nvidia", "grep -n nvidia /etc/containerd/config.toml")
