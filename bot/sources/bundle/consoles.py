"""Console output for those who may have the judgement of a boot, but none of its words."""

from playbooks.views.launch.boot_log import BootLog

_WITHHELD = "(withheld)"


def withheld(output: str) -> str:
    """Lines of our own that are judged as the real ones were."""
    log = BootLog.parse(output)
    if log is None:
        return output and _WITHHELD
    lines = [f"{_WITHHELD} Exited with error"] if log.error else []
    if log.finished_at is not None:
        lines.append(f"Cloud-init {_WITHHELD} finished at {_WITHHELD} Up {log.finished_at:f} seconds")
    if log.last_line:
        lines.append(f"[{log.last_at:f}] {_WITHHELD}{' retrying' * log.is_retrying}")
    return "\n".join(lines)
