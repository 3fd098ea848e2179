"""The incidents, played through or left to the newcomer."""

from tests.lab.bot_process import APPROVER, ASKER
from tests.lab.control_plane import DOWNSCALE_WINDOW
from tests.lab.incidents import settle
from tests.lab.processes import wait_for

INCIDENTS = {
    "checkout": "shop/checkout has sat at 3 replicas (minimum 2), with memory at 61% and cpu at 14% of 80% targets.\n"
    f"The HPA controller is real; its 5-minute window is cut to {DOWNSCALE_WINDOW} seconds here.",
    "storefront": "A burst took web/storefront from 4 to 8 pods and added two nodes. It is back at 4; they stay.",
    "asg/orders-worker": "The desired capacity of orders-worker went from 4 to 2, and all four instances remain.",
    "asg/ci-gpu": "A pipeline took ci-gpu from 0 to 1. Something gave up after five minutes, and left an instance.",
}
FIXES = {"storefront": "node.drain", "asg/orders-worker": "asg.abandon", "asg/ci-gpu": "autoscaler.set-flag"}
PAST, COST = "history checkout last night", "what is this costing?"
GUIDE = """
  /scalewhy checkout   ask the bot; /scalewhy help lists the rest
  @scalewhy pods       mention it in the latest thread: again, nodes, what if memory=90
  1, 2, ...            press the button with that number (Approve and Reject as the approver)
  3 as asker           press it as someone who may not approve
  scale 2              scale the Deployment by hand, and see what the HPA does
  quit"""


def play(channel, plane, deployment):
    print(f"\n{INCIDENTS['checkout']}")
    channel.alert()
    print("> scale 2")
    scale_by_hand(plane, deployment, 2)
    ask(channel, PAST)
    fix(channel, "hpa.remove-metric", ASKER, APPROVER)
    print(f"The Deployment now has {plane.replicas(deployment)} replicas.")
    ask(channel, COST)
    for target, kind in FIXES.items():
        print(f"\n{INCIDENTS[target]}")
        ask(channel, target)
        fix(channel, kind, APPROVER)


def ask(channel, words):
    print(f"\n> /scalewhy {words}")
    channel.type(words)


def fix(channel, kind, *approving):
    channel.press(channel.number_of(f"fix:{kind}"), ASKER)
    for user in approving:
        channel.press(channel.number_of("approve"), user)
    if "verified" not in channel.slack.messages[-1].text:
        raise SystemExit("The story did not end as it should.")


def interact(channel, plane, deployment):
    channel.alert()
    for target, story in INCIDENTS.items():
        print(f"\n{story}\nTry: /scalewhy {target}")
    print(f"\nAlso try: /scalewhy {PAST}\nAnd: /scalewhy {COST}")
    print(GUIDE)
    while True:
        try:
            typed = input("\n> ").strip()
        except EOFError:
            return
        match typed.split():
            case ["quit" | "exit" | "q"]:
                return
            case ["/scalewhy", *_]:
                channel.type(typed.removeprefix("/scalewhy").strip())
            case ["@scalewhy", *_]:
                channel.mention(typed)
            case ["scale", count] if count.isdecimal() and int(count) <= 20:
                scale_by_hand(plane, deployment, int(count))
            case [number, *who] if number.isdecimal() and 1 <= int(number) <= len(channel.buttons):
                is_decision = channel.buttons[int(number) - 1][1]["action_id"] in ("approve", "reject")
                channel.press(int(number), APPROVER if is_decision and "asker" not in who else ASKER)
            case _:
                print(GUIDE)


def scale_by_hand(plane, deployment, count):
    plane.patch(deployment, {"spec": {"replicas": count}}, "scale")
    try:
        wait_for(lambda: plane.replicas(deployment) != count, 6)
        print(f"Scaled to {count} by hand, and the HPA has already changed it to {plane.replicas(deployment)}.")
    except TimeoutError:
        print(f"Scaled to {count} by hand, and so far the HPA has left it there.")
    settle(plane, deployment)
