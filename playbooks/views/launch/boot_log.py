"""How far a boot got, from the instance's console output."""

import re
from dataclasses import dataclass, replace

_STAMPED = re.compile(r"\[\s*(\d{1,7}\.\d+)\]\s*(?:[\w.-]+\[\d+\]:\s*)?(.*)")
_FINISHED = re.compile(r"Cloud-init .{0,40}finished at.{0,200}Up (\d{1,7}(?:\.\d+)?) seconds")
_SHUTDOWN = re.compile(r"reboot: Power down|systemd-shutdown|Power key pressed|Stopping .{0,40}(cloud|Cloud|Session)")
_FATAL = re.compile(
    r"Failed to run module scripts[-_]user|Kernel panic|emergency mode|Exited with error"
    r"|Failed to start .{0,40}(?:user/final|[Kk]ube|nodeadm|Nodeadm|containerd|Cloud-init)"
)
_TROUBLE = re.compile(
    r"\berror\b|fail|fatal|denied|unauthori[sz]ed|forbidden|no such|not found|no space|timed out|i/o timeout|unable"
    r"|refused|unreachable|could not|couldn't|cannot|retry|retrying|waiting for|\battempt",
    re.IGNORECASE,
)
_RESTART = re.compile(r"restart counter is at|Main process exited, code=\w+, status=[1-9]")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BOTTLEROCKET = re.compile(r"Bottlerocket|\b(?:sundog|settings-committer|early-boot-config|host-ctr)\[")
_BOOTED = re.compile(r"Reached target.{0,30}Multi-User System")
_FAILED_UNIT = re.compile(r"\[(?:FAILED|DEPEND)\]")
_WITHHELD = "(boot logs aren't shown in this channel)"
# Building a driver prints nothing for minutes, but a log that stopped at the start of a boot is no progress.
ALWAYS_RECENT_SECONDS = 90
LONGEST_SILENCE_SECONDS = 240


@dataclass(frozen=True)
class BootLog:
    last_line: str
    last_at: float  # seconds of uptime, like the other times here
    finished_at: float | None
    error: str  # what ended the boot script, if anything did
    is_retrying: bool

    @classmethod
    def parse(cls, output: str) -> "BootLog | None":
        lines = _last_boot([line.strip()[:400] for line in _COLOUR.sub("", output).splitlines() if line.strip()])
        stamped = [(float(found[1]), found[2]) for line in lines if (found := _STAMPED.match(line)) and found[2]]
        finished = next((float(found[1]) for line in lines if (found := _FINISHED.search(line))), None)
        error = _error_in(lines)
        if _BOTTLEROCKET.search(output):
            finished, error = _of_bottlerocket(lines, error)
        if not stamped and not error and finished is None:
            return None
        last_at, last_line = stamped[-1] if stamped else (0.0, "")
        troubled = [_is_trouble(text) for _, text in stamped[-4:]]
        recent = [text for _, text in stamped[-12:]]
        is_looping = any(map(_RESTART.search, recent)) or any(
            recent.count(text) > 2 for text in recent if _is_trouble(text)
        )
        return cls(last_line, last_at, finished, error, is_looping or any(troubled[-1:]) or sum(troubled) > 1)

    def withheld(self) -> "BootLog":
        """The same judgement, with none of its words."""
        return replace(self, last_line=self.last_line and _WITHHELD, error=self.error and _WITHHELD)

    def is_progressing(self, uptime: float) -> bool:
        """Whether the boot was still getting on at this uptime, so that more time would help."""
        if self.error or self.is_retrying or self.finished_at is not None:
            return False
        silence = uptime - self.last_at
        return silence <= ALWAYS_RECENT_SECONDS or (silence <= LONGEST_SILENCE_SECONDS and self.last_at >= uptime / 4)


def _last_boot(lines: list[str]) -> list[str]:
    """From the latest kernel start to the shutdown, whose own failures say nothing of the boot."""
    lines = lines[max((at for at, line in enumerate(lines) if "Linux version" in line), default=0) :]
    return lines[: next((at for at, line in enumerate(lines) if _SHUTDOWN.search(line)), None)]


def _of_bottlerocket(lines: list[str], error: str) -> tuple[float | None, str]:
    """It runs no cloud-init, so systemd's lines tell how the boot ended. They have no time of their own."""
    reached = next((at for at, line in enumerate(lines) if _BOOTED.search(line)), None)
    if reached is None:
        return None, error or _error_in(lines, _FAILED_UNIT)
    stamps = (float(found[1]) for line in lines[: reached + 1] if (found := _STAMPED.match(line)))
    return max(stamps, default=0.0), error


def _error_in(lines: list[str], ending: re.Pattern[str] = _FATAL) -> str:
    """The script's own complaint comes just before cloud-init's or systemd's."""
    fatal = next((at for at, line in enumerate(lines) if ending.search(line)), None)
    if fatal is None:
        return ""
    texts = [found[2] if (found := _STAMPED.match(line)) else line for line in lines[max(0, fatal - 5) : fatal + 1]]
    return next(filter(_is_trouble, reversed(texts[:-1])), texts[-1])


def _is_trouble(text: str) -> bool:
    return not text.startswith("+") and bool(_TROUBLE.search(text))  # a traced command may well say --retry
