"""A question in ordinary words. Only names that exist count, and a few words that ask about the whole fleet."""

import re
from difflib import get_close_matches

from bot.commands import asked
from bot.commands.alerts import Alert
from bot.commands.catalog import Catalog
from bot.commands.targets import Target, parse_target
from bot.commands.words import plain
from playbooks.model import kinds
from playbooks.model.kinds import Ref

_OF_COST = re.compile(
    r"\b(?:cost(?:s|ing)?|spend(?:ing)?|expensive|sav(?:e|ings?)|wast(?:e|ed|ing)|bill|money|pay(?:ing)?)\b"
)
_OF_PENDING = re.compile(r"\b(?:pending|unschedulable|unscheduled)\b|n'?o?t (?:being |getting )?schedul")
_OF_THE_FLEET = re.compile(r"\b(?:nodes|cluster|fleet|hpas|asgs|groups|instances|everything|anything|nothing)\b")
_PASTED = re.compile(r"arn:aws[\w-]*:\S+|\b(?:pods?|nodeclaims?|node-?groups?)/[\w.-]*\w", re.IGNORECASE)
_LIKE_A_NAME = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)+")
_ORDINARY = re.compile(r"(?:scale|re|on|follow|auto|what|set|roll|non|un|pre|time|start|warm|cool|shut)-\w+")


def targets_in(said: str, catalog: Catalog, cluster: str, namespace: str = "") -> list[Target]:
    if pasted := _PASTED.search(plain(said)):
        return [parse_target([pasted[0].rstrip(".,?!)")], namespace)]
    alert = Alert(said)
    found = alert.subjects(catalog, cluster)
    found = [ref for ref in found if ref.namespace in ("", namespace)] or found if namespace else found
    # A pod's name is its workload's and a suffix.
    pods = (
        Ref(cluster, kinds.POD.name, ref.namespace, word)
        for word in sorted(alert.words)
        for ref in catalog.leads_to
        if ref.namespace and word.startswith(f"{ref.name}-") and re.search(r"-(?:[a-z0-9]{5}|\d+)$", word)
    )
    return [*map(Target.of, found or dict.fromkeys(pods))]


def unknown_name_in(said: str, catalog: Catalog) -> str:
    """A word that was surely meant as a name. The thread's target must not be answered for in its place."""
    names = sorted({ref.name for ref in catalog.leads_to})
    for word in sorted(Alert(said).words - catalog.namespaces):
        is_near = len(word) > 4 and get_close_matches(word, names, 1, 0.85)
        if is_near or (_LIKE_A_NAME.fullmatch(word) and not _ORDINARY.fullmatch(word)):
            return word
    return ""


def fleet_question(command: asked.OfTarget, catalog: Catalog, *, has_subject: bool) -> asked.OfNamespace | None:
    """Under a target, "why is it pending?" and "and the nodes?" are about that target."""
    text, cluster = plain(command.said).lower(), command.cluster
    named = sorted(Alert(command.said).words & catalog.namespaces)
    namespace = command.target.namespace or (named[0] if len(named) == 1 else "")
    if _OF_COST.search(text):
        return asked.PlanSavings(namespace, cluster)
    if _OF_PENDING.search(text) and (not has_subject or "pods" in text or text.strip(" ?") == "pending"):
        return asked.ListPending(namespace, cluster)
    is_of_all = _OF_THE_FLEET.search(text) and (not has_subject or re.search("cluster|fleet|everything|all ", text))
    return (
        asked.Scan(namespace, cluster) if (named and not (has_subject and len(text.split()) > 3)) or is_of_all else None
    )
