"""The words after `digest`."""

import re
from difflib import get_close_matches

from bot.commands.asked import Command, DigestNow, ListDigests, StopDigest, Subscribe
from bot.commands.targets import check_namespace
from bot.commands.words import Typed
from bot.errors import BadInput
from bot.schedule import checked_cron, checked_timezone
from playbooks.model.selector import Selector

_ACTIONS = ("subscribe", "list", "stop", "now")
_DAYS = {"daily": "*", "day": "*", "weekdays": "MON-FRI", "weekday": "MON-FRI", "weekly": "MON"} | {
    spelling: day[:3].upper()
    for day in ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
    for spelling in (day, f"{day}s", day[:3])
}
_TIME = re.compile(r"(\d\d?)(?::(\d\d))?(am|pm)?")
_ZONE = re.compile(r"[a-z_]{2,}/[a-z][\w/+-]*|utc", re.IGNORECASE)
_EXAMPLE = 'Say it as in digest subscribe weekdays 09:00 Europe/Berlin, or digest subscribe "0 9 * * MON-FRI".'


def parse_digest(typed: Typed) -> Command:
    action, *words = typed.words or ["list"]
    action, options = {"unsubscribe": "stop"}.get(action.lower(), action.lower()), typed.options
    if action not in _ACTIONS:
        near = get_close_matches(action, _ACTIONS, 1)
        raise BadInput(f"Did you mean digest {near[0]}?" if near else "Say digest subscribe, list, stop or now.")
    if action == "list":
        return ListDigests()
    zones = [word for word in words if _ZONE.fullmatch(word)]
    zone, when = options.get("timezone") or "".join(zones[:1]), [word for word in words if word not in zones[:1]]
    try:
        labels = str(Selector.parse(options["labels"])) if "labels" in options else ""
    except ValueError as error:
        raise BadInput(f"{error}, such as -l team=shop.") from None
    scope = check_namespace(options.get("namespace")), options.get("cluster"), labels
    if action == "stop":
        return StopDigest(" ".join(words).lower(), *scope)
    if action == "now":
        if words:
            raise BadInput("digest now takes only -n NAMESPACE, -l LABELS and --cluster NAME.")
        return DigestNow(*scope)
    try:
        cron = _cron(" ".join([*options.get("cron", "").split(), *when]).lower().split())
        return Subscribe(*scope, checked_cron(cron), checked_timezone(zone) if zone else "")
    except ValueError as error:
        raise BadInput(f"That is {error}.") from None


def _cron(words: list[str]) -> str:
    spoken = [word for word in words if word not in ("at", "every", "on", "in", "and")]
    if "*" in spoken or (len(spoken) >= 4 and spoken[0][0].isdecimal() and spoken[1][0].isdecimal()):
        return " ".join(spoken)
    if spoken in (["hourly"], ["hour"]):
        return "0 * * * *"
    spoken = [part for word in spoken for part in word.split(",") if part]
    of_days = [word for word in spoken if all(part in _DAYS for part in word.split("-"))]
    days = ["-".join(_DAYS[part] for part in word.split("-")) for word in of_days]
    time = _TIME.fullmatch("".join(word for word in spoken if word not in of_days) or "9")
    if time is None or (time[3] and int(time[1]) > 12):
        raise BadInput(_EXAMPLE)
    hour = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1])
    return f"{int(time[2] or 0)} {hour} * * {','.join(days) or 'MON-FRI'}"
