"""What /scalewhy help says."""

from collections.abc import Sequence

from bot.slack.messages.blocks import Message, escape, section

_PARTS = (
    """*scalewhy explains why something isn't shrinking, and offers fixes that run only once approved.*
Ask in ordinary words, or as below. `{command}` alone gives a picker, and what is held now.""",
    """*Ask*
`{command} checkout` or `shop/checkout` for an HPA, workload or ScaledObject
`{command} node/NAME`, `nodepool/NAME`, `asg/NAME`, an instance id or an ARN
`{command} pod/train-x7k -n ml` for why no node comes for a pending pod
`{command} what-if checkout memory=90 min=1` for what a change would do; add `last week` to try it on that load
`{command} history checkout last night` for what held it then
`{command} bundle checkout` for the answer and a file of what it read, for a postmortem
`{command} scan -n shop` for a verdict on every HPA; without `-n`, on nodes and groups too
`{command} savings` for the changes that would free nodes, and what that saves""",
    """*In a thread,* under an answer or an alert, mention @scalewhy and leave out the name:
`again` · `details` · `pods` · `nodes` · `history` · `what if memory=90` · `watch 2h` · `mute 7d`""",
    """*Be told*
`{command} watch checkout 2h` keeps one message up to date
`{command} digest subscribe weekdays 09:00`, and `digest list`, `stop` or `now`
`{command} mute checkout 7d black friday` keeps it out of digests, until `unmute`""",
    """*Change,* by a card to approve
`{command} label node/NAME key=value` · `grace TARGET 900` · `abandon INSTANCE` · `drain node/NAME`
`{command} audit` shows who changed what, and `console INSTANCE` the last output of one that a fix ended""",
    """*Clusters:* {clusters}
`--cluster NAME` picks one. `{command} use NAME -n shop` makes it this channel's default.""",
)


def message(command: str, clusters: Sequence[str]) -> Message:
    fields = {"command": escape(command, 40), "clusters": escape(", ".join(clusters), 1000)}
    return Message("How to ask scalewhy", [section(part.format(**fields)) for part in _PARTS])
