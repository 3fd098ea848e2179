"""A question in ordinary words. Only names that exist count, and a few words that ask about the whole fleet."""

import re
from collections.abc import Callable
from difflib import get_close_matches

from bot.commands import asked
from bot.commands.alerts import Alert
from bot.commands.catalog import Catalog
from bot.commands.targets import Target, parse_target
from bot.commands.words import plain

_OF_COST = re.compile(
    r"\b(?:cost(?:s|ing)?|spend(?:ing)?|expensive|cheaper|wast(?:e|ed|ing)|money)\b"
    r"|\b(?:save(?! me)|savings?|(?:the|our|aws) bill|pay(?:ing)?(?! attention))\b"
)
_OF_PENDING = re.compile(r"\b(?:pending|unschedulable|unscheduled)\b|n'?o?t (?:being |getting )?schedul")
_OF_THE_FLEET = re.compile(
    r"\b(?:nodes|cluster|fleet|hpas|asgs|groups|instances|everything|anything|nothing|karpenter|autoscaler)\b"
    r"|^what(?:'?s| is) (?:stuck|held|wrong)\W*$"
)
_PASTED = re.compile(r"arn:aws[\w-]*:\S+|\b(?:pods?|nodeclaims?|node-?groups?)/[\w.-]*\w", re.IGNORECASE)
_LIKE_A_NAME = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)+|\d+(?:\.\d+){3}")
_LIKE_A_PLACE = re.compile(r"^(?:prod|stag|dev|qa|test|uat|sandbox|default)|[-\d]")
_ASKED_ABOUT = re.compile(r"(?:(?:what|how) about (?=\w+\W*$)|\bis (?=\w+ (?:stuck|held)\b))(\w+)")
_OF_ANY_TARGET = re.compile(r"it|this|that|now|still|memory|cpu|\w*thing|(?:pod|node|replica|hpa|group|metric)s?")
_ORDINARY = re.compile(r"(?:scale|re|on|follow|auto|what|set|roll|non|un|pre|time|start|warm|cool|shut)-\w+")


def targets_in(said: str, catalog: Catalog, cluster: str, namespace: str = "") -> list[Target]:
    if pasted := _PASTED.search(text := plain(said)):
        return [parse_target([pasted[0].rstrip(".,?!)")], namespace)]
    names, text = {ref.name for ref in catalog.leads_to}, re.sub(r"\bin general\b", "", text.lower())
    for name in sorted((each for each in names if each.replace("-", " ") in text), key=len, reverse=True):
        text = text.replace(name.replace("-", " "), name)
    found = Alert(text).named(catalog, cluster)
    return [*map(Target.of, [ref for ref in found if namespace and ref.namespace in ("", namespace)] or found)]


def speaks_of_it(said: str) -> bool:
    """Of the thread's target, so that any other name in it may be an ordinary word."""
    return bool(re.search(r"\b(?:it|this|that)\b", said, re.IGNORECASE))


def is_no_namespace(namespace: str, said: str, catalog: Callable[[], Catalog]) -> bool:
    """As in "stuck in cooldown". A word that sounds like a place stays one, so that no other place is answered for."""
    is_a_guess = namespace and re.search(rf" in {re.escape(namespace)}\W*(?:please|pls)?\W*$", said, re.IGNORECASE)
    return bool(is_a_guess) and not _LIKE_A_PLACE.search(namespace) and namespace not in catalog().namespaces


def unknown_name_in(said: str, catalog: Catalog) -> str:
    """A word that was surely meant as a name. The thread's target must not be answered for in its place."""
    names = sorted({ref.name for ref in catalog.leads_to})
    for word in sorted(Alert(said).words - catalog.namespaces):
        is_near = len(word) > 4 and get_close_matches(word, names, 1, 0.85)
        is_spelled_so = _LIKE_A_NAME.fullmatch(word) and not _ORDINARY.fullmatch(word) and not speaks_of_it(said)
        if is_near or is_spelled_so:
            return word
    asked_about = _ASKED_ABOUT.search(plain(said).lower())
    return asked_about[1] if asked_about and not _OF_ANY_TARGET.fullmatch(asked_about[1]) else ""


def fleet_question(command: asked.OfTarget, catalog: Catalog, *, has_subject: bool) -> asked.OfNamespace | None:
    """Under a target, "why is it pending?" and "and the nodes?" are about that target."""
    text, cluster = plain(command.said).lower(), command.cluster
    named = sorted(Alert(command.said).words & catalog.namespaces)
    namespace = command.target.namespace or (named[0] if len(named) == 1 else "")
    if _OF_COST.search(text):
        return asked.PlanSavings(namespace, cluster)
    if _OF_PENDING.search(text) and (not has_subject or "pods" in text or text.strip(" ?") == "pending"):
        return asked.ListPending(namespace, cluster)
    is_of_all = _OF_THE_FLEET.search(text) and (not has_subject or re.search("cluster(?!.auto)|fleet|all ", text))
    # In "chekout -n shop", the namespace only says where to look for a name.
    is_of_a_namespace = named and command.target.name in ("", *named) and not (has_subject and len(text.split()) > 3)
    return asked.Scan(namespace, cluster) if is_of_a_namespace or is_of_all else None
