"""Buttons and menus that stand for a command. Each is checked like a typed one, so none needs to be stored."""

from collections.abc import Sequence

from bot.slack.messages.blocks import Block, Message, actions, button, context, escape, plain_text, section
from playbooks.model.kinds import Ref

NOTHING = "-"
NO_TARGET = "="  # in place of a pin, where the text says it all
MOST_CHOICES = 20
MOST_OPTIONS = 100
LONGEST_OPTION = 150


def canned(label: str, target: Ref, text: str, name: str) -> Block:
    """`text` is what one would say in the target's thread. `name` sets it apart from its neighbours."""
    return button(label, f"ask:{name}", f"{_pin(target)}\n{text}")


def of_cluster(label: str, cluster: str, text: str) -> Block:
    return button(label, f"ask:{label.lower()}", f"{cluster}:\n{text}")


def explain(target: Ref) -> Block:
    return canned("Explain", target, "again", "explain")


def choices(complaint: str, targets: Sequence[Ref], text: str) -> Message:
    told = escape(complaint)
    buttons = [canned(_label(ref), ref, text, f"choice-{n}") for n, ref in enumerate(targets[:MOST_CHOICES])]
    more = [context(f"These are {MOST_CHOICES} of {len(targets)}.")] if targets[MOST_CHOICES:] else []
    return Message(told, [section(told), *([actions(*buttons)] if buttons else []), *more])


def clusters(complaint: str, names: Sequence[str], text: str) -> Message:
    """Each button repeats the command with its cluster."""
    told, shown = escape(complaint), enumerate(names[:MOST_CHOICES])
    buttons = [button(name, f"ask:cluster-{n}", f"{NO_TARGET}\n{text} --cluster {name}") for n, name in shown]
    more = [context("For another cluster, add --cluster NAME.")] if names[MOST_CHOICES:] else []
    return Message(told, [section(told), actions(*buttons), *more])


def home(cluster: str, command: str) -> Message:
    told = escape(f"What isn't shrinking in cluster {cluster}?")
    menu = {"type": "external_select", "action_id": f"pick:{cluster}", "min_query_length": 0}
    menu["placeholder"] = plain_text("Type a workload, node or group", 150)
    hint = context(f"What is held now follows. `{escape(command)} help` lists the commands.")
    return Message(told, [section(f"*{told}*"), actions(menu), hint])


def options(targets: Sequence[Ref], warning: str) -> list[Block]:
    fitting = [ref for ref in targets if len(_pin(ref)) <= LONGEST_OPTION][: MOST_OPTIONS - 1]
    pairs = [*([(warning, NOTHING)] if warning else []), *((_label(ref), _pin(ref)) for ref in fitting)]
    return [{"text": plain_text(label, 75), "value": value} for label, value in pairs]


def _pin(target: Ref) -> str:
    return f"{target.cluster}:{target}"


def _label(target: Ref) -> str:
    return f"{target.path} ({target.short_kind})"
