"""Figures, times and lists as a sentence wants them."""

import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from playbooks.model import Metric, Ref
from playbooks.model.quantity import MEBIBYTE, to_decimal


def plural(count: int, noun: str) -> str:
    ending = "es" if noun.endswith("x") else "s"
    return f"{count} {noun}" if count == 1 else f"{count} {noun}{ending}"


def replicas(count: int) -> str:
    return plural(count, "replica")


def names(items: Sequence[str], most: int = 4) -> str:
    shown = list(items) if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(part for part in (", ".join(shown[:-1]), *shown[-1:]) if part)


def span(seconds: float) -> str:
    if seconds < 120:
        return plural(max(0, round(seconds)), "second")
    if seconds < 2 * 3600:
        return plural(round(seconds / 60), "minute")
    if seconds < 48 * 3600:
        return f"{seconds / 3600:.1f}".removesuffix(".0") + " hours"
    return plural(round(seconds / 86400), "day")


def moment(time: datetime, now: datetime) -> str:
    ahead = (time - now).total_seconds()
    clock = time.astimezone(UTC).strftime("%H:%M UTC" if abs(ahead) < 12 * 3600 else "%Y-%m-%d %H:%M UTC")
    return f"{clock} (in {span(ahead)})" if ahead >= 0 else f"{clock} ({span(-ahead)} ago)"


def amount(metric: Metric, milli: int) -> str:
    """Cut, never rounded up, so that "N or less" stays true."""
    if metric.is_memory:
        return f"{math.floor(milli / MEBIBYTE)}Mi" if milli >= MEBIBYTE else f"{to_decimal(milli)} bytes"
    return f"{milli}m" if metric.is_cpu else to_decimal(milli)


def figure(metric: Metric, value: int) -> str:
    """A value in the unit of the metric's target."""
    return f"{value}%" if metric.target_type == "Utilization" else amount(metric, value)


def shell(*words: str) -> str:
    return shlex.join(words)


class KubectlCommand(str):
    """It acts on whichever context is current in the reader's shell, unless it names one."""


class AwsCommand(str):
    """It acts in whichever region is set in the reader's shell, unless it names one."""


def aimed(command: str, context: str, region: str) -> str:
    """The flag goes last, since kubectl refuses one in front of a plug-in's name."""
    if isinstance(command, KubectlCommand) and context:
        return f"{command} {shell(f'--context={context}')}"
    if isinstance(command, AwsCommand) and region:
        return f"{command} {shell(f'--region={region}')}"
    return str(command)


def region_in(arn: str) -> str:
    parts = arn.split(":")
    return parts[3] if len(parts) > 5 else ""


def kubectl_words(*words: str) -> KubectlCommand:
    return KubectlCommand(shell("kubectl", *words))


def kubectl(verb: str, ref: Ref, *arguments: str) -> KubectlCommand:
    scope = ("-n", ref.namespace) if ref.namespace else ()
    return kubectl_words(*scope, *verb.split(), f"{ref.short_kind}/{ref.name}", *arguments)


def aws(service: str, operation: str, parameters: Mapping[str, object]) -> AwsCommand:
    """The AWS CLI's spelling of an API call."""
    words = ["aws", service, _kebab(operation)]
    for name, value in parameters.items():
        if isinstance(value, bool):
            words.append(f"--{'' if value else 'no-'}{_kebab(name)}")
        elif isinstance(value, list) and all(isinstance(each, str) for each in value):
            words += [f"--{_kebab(name)}", *value]
        else:
            text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            words += [f"--{_kebab(name)}={text}"] if text.startswith("-") else [f"--{_kebab(name)}", text]
    return AwsCommand(shell(*words))


def _kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()


def go_duration(seconds: int) -> str:
    return f"{seconds}s" if seconds % 60 else f"{seconds // 60}m"


def number(value: float) -> str:
    return f"{value:,.{int(abs(value) < 1000)}f}".removesuffix(".0") if abs(value) >= 1 else f"{value:.2g}"


def quoted(text: str, most: int = 260) -> str:
    text = " ".join(text.split())
    return f'"{text if len(text) <= most else text[: most - 1] + "…"}"'


def unit(metric: Metric) -> int:
    """The smallest step in which people write this metric's target."""
    if metric.is_memory:
        return MEBIBYTE
    return 1000 if not metric.is_cpu and metric.target % 1000 == 0 else 1
