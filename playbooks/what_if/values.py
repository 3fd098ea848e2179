"""The right-hand side of a setting. Each reader raises ValueError with what it expected."""

import re
from dataclasses import replace

from playbooks.controllers.hpa.proposals import INT32_MAX
from playbooks.model import Metric
from playbooks.model.durations import parse_duration
from playbooks.model.quantity import MEBIBYTE, to_milli

LONGEST_WINDOW = 3600
_OFF = ("off", "none", "remove", "drop")
_NUMBER = r"(?:[0-9]{1,18}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})"


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) > INT32_MAX:
        raise ValueError("expected a whole number of replicas")
    return int(text)


def seconds(text: str) -> int:
    spelled = re.sub(r"(?<=[0-9])(?:(s)ec(?:ond)?s?|(m)in(?:ute)?s?)", r"\1\2", text.lower())
    found = parse_duration(f"{spelled}s" if spelled.isdigit() else spelled).total_seconds()
    if found > LONGEST_WINDOW or found % 1:
        raise ValueError("a window is whole seconds, from 0 to one hour")
    return int(found)


def tolerance(text: str) -> float:
    if re.fullmatch(f"{_NUMBER}%?", text):
        milli = to_milli(f"{text[:-1]}e-2" if text.endswith("%") else text)
        if milli < 1000:
            return milli * 0.001  # as the controller converts it
    raise ValueError("expected a fraction below 1, such as 0.05 or 5%")


def request(text: str, resource: str) -> int:
    milli = _quantity(text, resource)
    if resource == "cpu" and text.isdigit() and int(text) >= 100:
        raise ValueError(f"that is {text} cores; write {text}m, or {text}000m if you mean it")
    return milli


def retargeted(text: str, metric: Metric) -> Metric | None:
    """The metric with this target, or None where it is dropped."""
    if text.lower() in _OFF:
        return None
    if not metric.is_resource:
        if text.endswith("%"):
            raise ValueError(f"{metric.label} has a plain number as its target, not a percentage")
        return replace(metric, target=_quantity(text, ""))
    is_bare = re.fullmatch(_NUMBER, text) is not None
    if is_bare and metric.is_cpu and text.isdigit() != (metric.target_type == "Utilization"):
        raise ValueError("that could be a percentage or cores; write it like 70% or 500m")
    is_amount = is_bare and (not text.isdigit() if metric.is_cpu else to_milli(text) >= MEBIBYTE)
    if is_amount or not (is_bare or text.endswith("%")):
        return replace(metric, target_type="AverageValue", target=_quantity(text, metric.name))
    if not re.fullmatch(r"[0-9]{1,6}%?", text) or not int(text.removesuffix("%")):
        raise ValueError("expected a whole percentage above 0")
    return replace(metric, target_type="Utilization", target=int(text.removesuffix("%")))


def _quantity(text: str, resource: str) -> int:
    example = {"cpu": "500m", "memory": "512Mi"}.get(resource, "30, 1.5 or 2k")
    found = re.fullmatch(f"({_NUMBER})([a-zA-Z]*)", text)
    try:
        milli = to_milli(found[1] + _suffix(found[2], resource)) if found else 0
    except ValueError:
        milli = 0
    if milli <= 0:
        raise ValueError(f"expected an amount above 0, such as {example}")
    if resource == "memory" and milli < MEBIBYTE:
        raise ValueError(f"that is less than 1Mi; write it like {example}")
    return milli


def _suffix(typed: str, resource: str) -> str:
    """Case is forgiven, except that m and M both make sense for a metric of unknown unit."""
    lower = typed.lower()
    if resource == "cpu":
        return lower if lower in ("", "m") else "?"
    if resource == "memory" and len(lower) > 1:
        lower = lower.removesuffix("b")
    if lower == "m" and resource != "memory":
        return typed
    return lower if lower == "k" else lower.capitalize()
